/* Speedscope's JSON. Each of its profiles, sampled or evented, becomes a thread. Its keys come in any order, so the
 * whole file is parsed before the profile is built. */
#include <stdio.h>

#include "base/memory.h"
#include "render/import/json_stream.h"
#include "render/import/readers.h"

#define END_OF_STACK UINT32_MAX

struct event {
    double at;
    uint32_t frame;
    bool is_opening;
};

/* One of the file's "profiles". */
struct track {
    uint32_t type, name, unit; /* Strings of the profile. */
    double start;
    ARRAY(struct event) events;
    ARRAY(uint32_t) samples; /* The frames of each stack, root first, and then END_OF_STACK. */
    size_t sample_count;
    ARRAY(double) weights;
};

struct unit {
    const char *theirs, *ours;
    double ns;
};

static const struct unit units[] = {
    {"none", "samples", 0},      {"bytes", "bytes", 0},       {"nanoseconds", "ns", 1},
    {"microseconds", "us", 1e3}, {"milliseconds", "ms", 1e6}, {"seconds", "seconds", 1e9},
};

struct reader {
    struct profile *profile;
    ARRAY(uint32_t) frames; /* The profile's id for each of the file's. */
    ARRAY(struct track) tracks;
    bool has_profiles;

    /* For making samples of the tracks. */
    const struct unit *unit; /* The first track's, which is the profile's. */
    double origin_ns;        /* The earliest time, if that is negative. */
    uint64_t start_ns, end_ns;
    double period_ns; /* The weight that all samples have; or -1 if they differ, and 0 before the first. */
    const struct unit *track_unit;
    uint32_t thread;
};

static struct error *invalid(const struct input *input, const char *what)
{
    return error_new("line %zu: invalid Speedscope file: %s", input->line_number + 1, what);
}

static bool get_index(const json_t *value, uint32_t *index)
{
    double number = json_number_value(value);
    *index = number >= 0 && number <= INT32_MAX ? (uint32_t)number : 0;
    return json_is_number(value) && *index == number;
}

static struct error *read_string(struct input *input, struct profile *profile, uint32_t *string)
{
    json_auto_t *value = NULL;
    TRY(json_read_value(input, &value));
    *string = profile_add_string(profile, json_string_value(value));
    return NULL;
}

static struct error *read_number(struct input *input, double *number)
{
    json_auto_t *value = NULL;
    TRY(json_read_value(input, &value));
    *number = json_number_value(value);
    return json_is_number(value) ? NULL : invalid(input, "a weight or a time is not a number");
}

static struct error *read_frame(struct input *input, void *context)
{
    struct reader *reader = context;
    json_auto_t *value = NULL;
    TRY(json_read_value(input, &value));
    const char *name = json_string_value(json_object_get(value, "name"));
    if (!name)
        return invalid(input, "a frame has no name");
    struct frame frame = {.file =
                              profile_add_string(reader->profile, json_string_value(json_object_get(value, "file")))};
    get_index(json_object_get(value, "line"), &frame.line);
    ARRAY_PUSH(&reader->frames, import_frame(reader->profile, span_of(name), frame));
    return NULL;
}

static struct error *read_event(struct input *input, void *context)
{
    struct track *track = context;
    json_auto_t *value = NULL;
    TRY(json_read_value(input, &value));
    const char *type = json_text_at(value, "type");
    const json_t *at = json_object_get(value, "at");
    struct event event = {.at = json_number_value(at), .is_opening = strcmp(type, "O") == 0};
    if ((!event.is_opening && strcmp(type, "C") != 0) || !json_is_number(at) ||
        !get_index(json_object_get(value, "frame"), &event.frame))
        return invalid(input, "an event needs a \"type\" of O or C, a number \"at\" and an index \"frame\"");
    ARRAY_PUSH(&track->events, event);
    return NULL;
}

static struct error *read_sample(struct input *input, void *context)
{
    struct track *track = context;
    json_auto_t *value = NULL;
    TRY(json_read_value(input, &value));
    bool is_valid = json_is_array(value);
    for (size_t i = 0; is_valid && i < json_array_size(value); i++) {
        uint32_t frame;
        is_valid = get_index(json_array_get(value, i), &frame);
        ARRAY_PUSH(&track->samples, frame);
    }
    ARRAY_PUSH(&track->samples, END_OF_STACK);
    track->sample_count++;
    return is_valid ? NULL : invalid(input, "a sample is not an array of frame indices");
}

static struct error *read_weight(struct input *input, void *context)
{
    struct track *track = context;
    double weight = 0;
    TRY(read_number(input, &weight));
    ARRAY_PUSH(&track->weights, weight);
    return weight >= 0 ? NULL : invalid(input, "a weight is negative");
}

static struct error *read_track_member(struct input *input, const char *key, void *context)
{
    struct reader *reader = context;
    struct track *track = &reader->tracks.items[reader->tracks.count - 1];
    if (strcmp(key, "type") == 0)
        return read_string(input, reader->profile, &track->type);
    if (strcmp(key, "name") == 0)
        return read_string(input, reader->profile, &track->name);
    if (strcmp(key, "unit") == 0)
        return read_string(input, reader->profile, &track->unit);
    if (strcmp(key, "startValue") == 0)
        return read_number(input, &track->start);
    if (strcmp(key, "events") == 0)
        return json_read_array(input, read_event, track);
    if (strcmp(key, "samples") == 0)
        return json_read_array(input, read_sample, track);
    if (strcmp(key, "weights") == 0)
        return json_read_array(input, read_weight, track);
    return json_skip_value(input);
}

static struct error *read_track(struct input *input, void *context)
{
    struct reader *reader = context;
    ARRAY_PUSH(&reader->tracks, (struct track){0});
    return json_read_object(input, read_track_member, reader);
}

static struct error *read_shared_member(struct input *input, const char *key, void *reader)
{
    return strcmp(key, "frames") == 0 ? json_read_array(input, read_frame, reader) : json_skip_value(input);
}

static struct error *read_file_member(struct input *input, const char *key, void *context)
{
    struct reader *reader = context;
    if (strcmp(key, "name") == 0)
        return read_string(input, reader->profile, &reader->profile->command);
    if (strcmp(key, "shared") == 0)
        return json_read_object(input, read_shared_member, reader);
    if (strcmp(key, "profiles") != 0)
        return json_skip_value(input);
    reader->has_profiles = true;
    return json_read_array(input, read_track, reader);
}

static const struct unit *find_unit(const struct profile *profile, const struct track *track)
{
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcmp(profile_string(profile, track->unit), units[i].theirs) == 0)
            return &units[i];
    }
    return NULL;
}

/* `weight` and `end` are in the track's unit. */
static struct error *add_sample(struct reader *reader, uint32_t stack, double weight, double end)
{
    double unit_ns = reader->track_unit->ns, length_ns = weight * unit_ns, end_ns = end * unit_ns - reader->origin_ns;
    if (!(weight <= IMPORT_MAX_WEIGHT && end_ns >= 0 && end_ns <= IMPORT_MAX_TIME_NS))
        return error_new("a weight or a time is out of range");
    if (weight == 0)
        return NULL;
    struct sample sample = {
        .ts_ns = (uint64_t)(end_ns + 0.5),
        .weight = reader->track_unit == reader->unit ? weight : length_ns / reader->unit->ns,
        .thread = reader->thread,
        .stack = stack,
    };
    profile_add_sample(reader->profile, &sample);
    uint64_t start_ns = length_ns < end_ns ? (uint64_t)(end_ns - length_ns + 0.5) : 0;
    reader->start_ns = start_ns < reader->start_ns ? start_ns : reader->start_ns;
    reader->end_ns = sample.ts_ns > reader->end_ns ? sample.ts_ns : reader->end_ns;
    reader->period_ns = reader->period_ns == 0 || reader->period_ns == length_ns ? length_ns : -1;
    return NULL;
}

static struct error *push_frame(const struct reader *reader, uint32_t index, size_t depth, uint32_t *stack)
{
    if (index >= reader->frames.count)
        return error_new("it uses frame %u, but the file has only %zu frames", index, reader->frames.count);
    *stack = profile_add_stack(reader->profile, *stack, reader->frames.items[index]);
    return import_check_limits(reader->profile, depth);
}

static struct error *add_sampled(struct reader *reader, const struct track *track)
{
    if (track->sample_count != track->weights.count)
        return error_new("it has %zu samples but %zu weights", track->sample_count, track->weights.count);
    const uint32_t *next = track->samples.items;
    double at = track->start;
    for (size_t i = 0; i < track->sample_count; i++, next++) {
        uint32_t stack = STACK_EMPTY;
        for (size_t depth = 1; *next != END_OF_STACK; next++, depth++)
            TRY(push_frame(reader, *next, depth, &stack));
        at += track->weights.items[i];
        TRY(add_sample(reader, stack, track->weights.items[i], at));
    }
    return NULL;
}

static const char *leaf_name(const struct profile *profile, uint32_t stack)
{
    return profile_string(profile, profile_leaf(profile, stack)->name);
}

static struct error *add_evented(struct reader *reader, const struct track *track)
{
    const struct profile *profile = reader->profile;
    uint32_t stack = STACK_EMPTY;
    size_t depth = 0;
    for (size_t i = 0; i < track->events.count; i++) {
        const struct event *event = &track->events.items[i];
        double length = i ? event->at - event[-1].at : 0;
        if (length < 0)
            return error_new("its events are out of order: event %zu is earlier than the one before it", i + 1);
        if (depth)
            TRY(add_sample(reader, stack, length, event->at));
        if (event->is_opening) {
            TRY(push_frame(reader, event->frame, ++depth, &stack));
            continue;
        }
        if (!depth)
            return error_new("its events are out of order: event %zu closes a frame while none is open", i + 1);
        if (event->frame >= reader->frames.count ||
            reader->frames.items[event->frame] != profile->stacks.items[stack].frame)
            return error_new("its events are out of order: event %zu closes another frame while '%s' is open", i + 1,
                             leaf_name(profile, stack));
        stack = profile->stacks.items[stack].caller;
        depth--;
    }
    reader->period_ns = -1;
    return depth ? error_new("it is incomplete: frame '%s' is never closed", leaf_name(profile, stack)) : NULL;
}

/* perfspy calls a track "NAME (TID)". Other tracks are numbered. */
static uint32_t add_thread(struct profile *profile, uint32_t title)
{
    struct thread thread = {.tid = (int32_t)profile->threads.count + 1, .name = title};
    struct span name = span_of(profile_string(profile, title)), word = span_take_last_word(&name);
    int tid, length = 0;
    if (sscanf(word.start, "(%9d)%n", &tid, &length) == 1 && length == (int)span_size(word) && tid > 0) {
        thread.tid = tid;
        thread.name = import_string(profile, span_trim(name));
    }
    thread.pid = profile->threads.count ? profile->threads.items[0].pid : thread.tid;
    thread.process_name = profile->command;
    return profile_add_thread(profile, &thread);
}

static struct error *add_track(struct reader *reader, const struct track *track)
{
    struct profile *profile = reader->profile;
    const char *type = profile_string(profile, track->type);
    const struct unit *unit = reader->track_unit = find_unit(profile, track);
    if (!unit)
        return error_new("its \"unit\" is '%s', which Speedscope does not have", profile_string(profile, track->unit));
    if (!reader->unit) {
        reader->unit = unit;
        profile->unit = profile_add_string(profile, unit->ours);
        profile->ns_per_weight = unit->ns;
        profile->has_timeline &= unit->ns > 0;
    }
    if (unit != reader->unit && !(unit->ns > 0 && reader->unit->ns > 0)) {
        profile_add_note(profile, "Left out the profiles in %s, which cannot be added to the first one's %s.",
                         unit->ours, reader->unit->ours);
        return NULL;
    }
    reader->thread = add_thread(profile, track->name);
    if (strcmp(type, "sampled") == 0)
        return add_sampled(reader, track);
    if (strcmp(type, "evented") == 0)
        return add_evented(reader, track);
    return error_new("its \"type\" is '%s', and not 'sampled' or 'evented'", type);
}

static struct error *add_tracks(struct reader *reader)
{
    struct profile *profile = reader->profile;
    ARRAY_EACH(track, &reader->tracks) {
        const struct unit *unit = find_unit(profile, track);
        double start_ns = (track->events.count ? track->events.items[0].at : track->start) * (unit ? unit->ns : 0);
        reader->origin_ns = start_ns < reader->origin_ns ? start_ns : reader->origin_ns;
    }
    for (size_t i = 0; i < reader->tracks.count; i++) {
        struct error *error = add_track(reader, &reader->tracks.items[i]);
        if (error)
            return error_context(error, "invalid Speedscope file: profile %zu", i + 1);
    }
    if (profile->samples.count) {
        profile->start_ns = reader->start_ns;
        profile->duration_ns = reader->end_ns - reader->start_ns;
        import_set_period(profile, reader->period_ns);
    }
    return NULL;
}

static struct error *read_file(struct reader *reader, struct input *input)
{
    TRY(json_read_object(input, read_file_member, reader));
    if (!reader->has_profiles)
        return error_hint(
            error_new("it is JSON, but not Speedscope's or a Chrome trace: it has no \"profiles\" or \"traceEvents\""),
            IMPORT_FORMATS_HINT);
    return json_read_end(input) ?: add_tracks(reader);
}

struct error *speedscope_read(struct input *input, struct profile *profile)
{
    struct reader reader = {.profile = profile, .start_ns = UINT64_MAX};
    struct error *error = read_file(&reader, input);
    ARRAY_EACH(track, &reader.tracks) {
        free(track->events.items);
        free(track->samples.items);
        free(track->weights.items);
    }
    free(reader.tracks.items);
    free(reader.frames.items);
    return error;
}
