/* pprof's protobuf. It has no times, and several values for each sample, of which we take one. */
#include <inttypes.h>
#include <limits.h>

#include "base/cursor.h"
#include "base/files.h"
#include "base/memory.h"
#include "pprof.pb-c.h"
#include "render/import/readers.h"

enum {
    MAX_SIZE_MB = 256,
    MAX_UNPACKED_MB = 2048,     /* Two bytes can unpack to a hundred. */
    MAX_FRAMES_MILLIONS = 1000, /* Of all samples. One byte can stand for a location with any number of them. */
    ALLOCATION_OVERHEAD = 16,
    LAST_FIELD = 15,
    WIRE_VARINT = 0,
    WIRE_BYTES = 2
};

struct reader {
    struct profile *profile;
    const Pprof__Profile *message;
    bool has_bad_string;
    struct map strings;             /* By index: its id in the profile, plus one. */
    struct map functions, mappings; /* By id. */
    struct map names;               /* By a string's index: the first frame of that name, plus one. */
    struct map locations;           /* By id: where its frames start in `frames`, plus one, and how many they are. */
    ARRAY(uint32_t) frames;         /* Each location's are outermost first. */
    struct interner threads;        /* Their ids here are those in the profile. */
    size_t column;
};

/* The format has no magic number. It is a run of fields that Profile has, with bytes that text would not have. */
bool pprof_recognises(struct span head, bool is_whole)
{
    const uint32_t varint_fields = 1 << 7 | 1 << 8 | 1 << 9 | 1 << 10 | 1 << 12 | 1 << 13 | 1 << 14 | 1 << 15;
    size_t field_count = 0;
    bool is_binary = span_has(head, '\0') || span_has(head, '\1');
    struct cursor rest = cursor_of(head.start, span_size(head));
    for (uint64_t tag, value; cursor_read_varint(&rest, &tag) && cursor_read_varint(&rest, &value); field_count++) {
        uint64_t field = tag >> 3, wire = tag & 7;
        if (!field || field > LAST_FIELD ||
            (wire != WIRE_BYTES && !(wire == WIRE_VARINT && varint_fields >> field & 1)))
            return false;
        if (wire == WIRE_BYTES && value > cursor_left(rest))
            return is_binary && (field_count >= 2 || !is_whole);
        cursor_take(&rest, wire == WIRE_BYTES ? value : 0);
    }
    return is_binary && field_count >= 2 && !cursor_left(rest);
}

static struct span string_at(struct reader *reader, int64_t index)
{
    bool is_valid = (uint64_t)index < reader->message->n_string_table;
    reader->has_bad_string |= !is_valid;
    if (!is_valid || !reader->message->string_table[index].len)
        return span_of("");
    const ProtobufCBinaryData *string = &reader->message->string_table[index];
    return (struct span){(const char *)string->data, (const char *)string->data + string->len};
}

/* Here and in add_frame(), a long string is read once, however often it is used. */
static uint32_t add_string(struct reader *reader, int64_t index)
{
    uint64_t id = MAP_GET_OR_PUT(&reader->strings, (uint64_t)index,
                                 import_string(reader->profile, string_at(reader, index)) + 1ULL);
    return (uint32_t)id - 1;
}

static uint32_t add_frame(struct reader *reader, int64_t name_index, struct frame frame)
{
    uint64_t known = map_get(&reader->names, (uint64_t)name_index);
    if (known) {
        const struct frame *namesake = profile_frame(reader->profile, (uint32_t)known - 1);
        frame.name = namesake->name;
        frame.kind = namesake->kind;
        return profile_add_frame(reader->profile, &frame);
    }
    uint32_t id = import_frame(reader->profile, string_at(reader, name_index), frame);
    map_put(&reader->names, (uint64_t)name_index, (uint64_t)id + 1);
    return id;
}

/* 0 if it is not a unit of time. */
static double ns_of_unit(struct span unit)
{
    static const char *const names[][2] = {
        {"nanoseconds", "ns"}, {"microseconds", "us"}, {"milliseconds", "ms"}, {"seconds", "s"}};
    static const double ns[] = {1, 1e3, 1e6, 1e9};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (span_is(unit, names[i][0]) || span_is(unit, names[i][1]))
            return ns[i];
    }
    return 0;
}

static bool counts_samples(struct reader *reader, size_t column)
{
    const Pprof__ValueType *type = reader->message->sample_type[column];
    return span_is(string_at(reader, type->type), "samples") && span_is(string_at(reader, type->unit), "count");
}

/* Whether the chosen time is only the first column's count of samples times the period, give or take rounding. */
static bool is_count_times_period(struct reader *reader, double unit_ns, double period_ns)
{
    const Pprof__Profile *message = reader->message;
    for (size_t i = 0; i < message->n_sample; i++) {
        const int64_t *values = message->sample[i]->value;
        double error_ns = (double)values[reader->column] * unit_ns - (double)values[0] * period_ns;
        if (error_ns > (double)values[0] || -error_ns > (double)values[0])
            return false;
    }
    return period_ns > 0 && counts_samples(reader, 0);
}

/* As pprof does, this takes the default type, or else the last. */
static void choose_column(struct reader *reader)
{
    struct profile *profile = reader->profile;
    const Pprof__Profile *message = reader->message;
    reader->column = message->n_sample_type - 1;
    for (size_t i = 0; i < message->n_sample_type && message->default_sample_type; i++) {
        if (message->sample_type[i]->type == message->default_sample_type)
            reader->column = i;
    }
    const Pprof__ValueType *type = message->sample_type[reader->column];
    struct span unit = string_at(reader, type->unit);
    double unit_ns = ns_of_unit(unit), period_ns = 0;
    if (message->period_type && message->period > 0)
        period_ns = (double)message->period * ns_of_unit(string_at(reader, message->period_type->unit));

    if (counts_samples(reader, reader->column)) {
        profile->ns_per_weight = period_ns;
    } else if (unit_ns > 0 && is_count_times_period(reader, unit_ns, period_ns)) {
        reader->column = 0;
        profile->ns_per_weight = period_ns;
    } else {
        profile->ns_per_weight = unit_ns;
        profile->unit = unit_ns == 1 ? profile_add_string(profile, "ns")
                                     : add_string(reader, span_is(unit, "count") ? type->type : type->unit);
        if (message->n_sample_type > 1 && !counts_samples(reader, 0))
            profile_add_note(profile, "Of the file's %zu sample types, only %s was read.", message->n_sample_type,
                             profile_string(profile, add_string(reader, type->type)));
    }
    if (profile->ns_per_weight > 0)
        import_set_period(profile, period_ns);
}

static uint32_t line_of(int64_t line)
{
    return line > 0 && line <= UINT32_MAX ? (uint32_t)line : 0;
}

/* perfspy adds to a name what tells it from its namesakes, as in "index (users/views.py)". The file and module do that
 * here. */
static int64_t name_of(struct reader *reader, const Pprof__Function *function)
{
    const size_t max_compared = 4096; /* A function may have any number of locations. */
    struct span name = string_at(reader, function->name), bare = string_at(reader, function->system_name);
    size_t size = span_size(bare);
    bool is_label = size && size < span_size(name) && size <= max_compared &&
                    span_starts_with((struct span){name.start + size, name.end}, " (") &&
                    memcmp(name.start, bare.start, size) == 0;
    return is_label || !function->name ? function->system_name : function->name;
}

static struct error *add_location(struct reader *reader, const Pprof__Location *location)
{
    struct profile *profile = reader->profile;
    const Pprof__Mapping *mapping = map_get_pointer(&reader->mappings, location->mapping_id);
    struct frame frame = {.module = mapping ? add_string(reader, mapping->filename) : STRING_EMPTY};
    size_t start = reader->frames.count;
    for (size_t i = location->n_line; i--; frame.is_inlined = true) {
        const Pprof__Function *function = map_get_pointer(&reader->functions, location->line[i]->function_id);
        if (!function)
            return error_new("a location is in function %" PRIu64 ", which it lacks", location->line[i]->function_id);
        frame.file = add_string(reader, function->filename);
        frame.line = line_of(location->line[i]->line);
        frame.function_line = line_of(function->start_line);
        ARRAY_PUSH(&reader->frames, add_frame(reader, name_of(reader, function), frame));
    }
    if (!location->n_line) {
        if (mapping && span_size(string_at(reader, mapping->filename)) > PATH_MAX)
            return error_new("mapping %" PRIu64 " has a name that is longer than any path", mapping->id);
        AUTO_FREE char *name = frame.module == STRING_EMPTY
                                   ? must_format("0x%" PRIx64, location->address)
                                   : must_format("%s+0x%" PRIx64, path_basename(profile_string(profile, frame.module)),
                                                 location->address - mapping->memory_start + mapping->file_offset);
        ARRAY_PUSH(&reader->frames, import_frame(profile, span_of(name), frame));
    }
    map_put(&reader->locations, location->id,
            map_key_of_pair((uint32_t)start + 1, (uint32_t)(reader->frames.count - start)));
    return NULL;
}

static uint32_t add_thread(struct reader *reader, const Pprof__Sample *sample)
{
    struct thread thread = {0};
    for (size_t i = 0; i < sample->n_label; i++) {
        const Pprof__Label *label = sample->label[i];
        struct span key = string_at(reader, label->key);
        if (span_is(key, "pid"))
            thread.pid = (int32_t)label->num;
        else if (span_is(key, "tid"))
            thread.tid = (int32_t)label->num;
        else if (span_is(key, "thread"))
            thread.name = add_string(reader, label->str);
        else if (span_is(key, "process"))
            thread.process_name = add_string(reader, label->str);
        else if (span_is(key, "cgroup"))
            thread.cgroup = add_string(reader, label->str);
    }
    return import_thread(reader->profile, &reader->threads, thread);
}

static struct error *add_sample(struct reader *reader, const Pprof__Sample *from)
{
    struct sample sample = {.weight = (double)from->value[reader->column]};
    if (sample.weight < 0)
        profile_add_note(reader->profile, "Left out samples with negative values, which a difference of profiles has.");
    if (sample.weight <= 0)
        return NULL;
    size_t depth = 0;
    for (size_t i = from->n_location_id; i--;) {
        uint64_t run = map_get(&reader->locations, from->location_id[i]);
        if (!run)
            return error_new("a sample is at location %" PRIu64 ", which it lacks", from->location_id[i]);
        uint32_t start = (uint32_t)(run >> 32) - 1, count = (uint32_t)run;
        TRY(import_check_limits(reader->profile, depth += count));
        for (uint32_t j = 0; j < count; j++)
            sample.stack = profile_add_stack(reader->profile, sample.stack, reader->frames.items[start + j]);
    }
    sample.thread = add_thread(reader, from);
    profile_add_sample(reader->profile, &sample);
    return NULL;
}

static struct error *check_frame_count(const struct reader *reader)
{
    uint64_t count = 0;
    for (size_t i = 0; i < reader->message->n_sample; i++) {
        const Pprof__Sample *sample = reader->message->sample[i];
        for (size_t j = 0; j < sample->n_location_id; j++)
            count += (uint32_t)map_get(&reader->locations, sample->location_id[j]);
    }
    if (count > MAX_FRAMES_MILLIONS * 1000000ULL)
        return error_new("its samples have over %d million frames, which is the limit", MAX_FRAMES_MILLIONS);
    return NULL;
}

static struct error *add_message(struct reader *reader)
{
    const Pprof__Profile *message = reader->message;
    if (!message->n_sample_type)
        return error_new("it has no sample type");
    for (size_t i = 0; i < message->n_sample; i++) {
        if (message->sample[i]->n_value != message->n_sample_type)
            return error_new("sample %zu does not have one value for each sample type", i + 1);
    }
    choose_column(reader);
    for (size_t i = 0; i < message->n_function; i++)
        map_put_pointer(&reader->functions, message->function[i]->id, message->function[i]);
    for (size_t i = 0; i < message->n_mapping; i++)
        map_put_pointer(&reader->mappings, message->mapping[i]->id, message->mapping[i]);
    for (size_t i = 0; i < message->n_location; i++)
        TRY(add_location(reader, message->location[i]));
    TRY(check_frame_count(reader));
    for (size_t i = 0; i < message->n_sample; i++)
        TRY(add_sample(reader, message->sample[i]));
    reader->profile->wall_start_ns = message->time_nanos > 0 ? (uint64_t)message->time_nanos : 0;
    reader->profile->duration_ns = message->duration_nanos > 0 ? (uint64_t)message->duration_nanos : 0;
    return reader->has_bad_string ? error_new("it uses a string that it lacks") : NULL;
}

static void *allocate_within_budget(void *context, size_t size)
{
    size_t *spent = context;
    *spent += size + ALLOCATION_OVERHEAD;
    return *spent >> 20 < MAX_UNPACKED_MB ? malloc(size) : NULL;
}

static void release(void *context, void *memory)
{
    (void)context;
    free(memory);
}

struct error *pprof_read(struct input *input, struct profile *profile)
{
    profile->has_timeline = false;
    TRY(input_read_all(input, MAX_SIZE_MB));
    size_t spent = 0;
    ProtobufCAllocator allocator = {.alloc = allocate_within_budget, .free = release, .allocator_data = &spent};
    Pprof__Profile *message =
        pprof__profile__unpack(&allocator, span_size(input->unread), (const uint8_t *)input->unread.start);
    if (!message && spent >> 20 >= MAX_UNPACKED_MB)
        return error_new("it takes over %d MB to unpack, which is the limit for pprof", MAX_UNPACKED_MB);
    if (!message)
        return error_hint(error_new("invalid pprof file: it is damaged or cut short"), IMPORT_FORMATS_HINT);

    struct reader reader = {.profile = profile, .message = message};
    struct error *error = add_message(&reader);
    map_deinit(&reader.strings);
    map_deinit(&reader.names);
    map_deinit(&reader.functions);
    map_deinit(&reader.mappings);
    map_deinit(&reader.locations);
    interner_deinit(&reader.threads);
    free(reader.frames.items);
    pprof__profile__free_unpacked(message, &allocator);
    return error ? error_context(error, "invalid pprof file") : NULL;
}
