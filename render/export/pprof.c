/* Protobuf messages that follow one another merge, so the profile is written as many that each hold one entry. */
#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "pprof.pb-c.h"
#include "profile/edit/heap.h"
#include "render/gzip.h"
#include "render/writers.h"

#define MAX_COLUMNS 4
#define MAX_TOTAL 0x1p62

/* The samples that pprof cannot tell apart, added up. */
struct pprof_sample {
    uint32_t node;
    const struct sample *like; /* One of them, for its thread, state and locks. */
    double weights[MAX_COLUMNS];
};

typedef ARRAY(struct pprof_sample) pprof_sample_list;

static void add_weights(struct pprof_sample *sum, const struct pprof_sample *part)
{
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        sum->weights[i] += part->weights[i];
}

static int compare_strings(const struct profile *profile, uint32_t a, uint32_t b)
{
    return a == b ? 0 : strcmp(profile_string(profile, a), profile_string(profile, b));
}

static int compare_locks(const struct profile *profile, uint32_t a, uint32_t b)
{
    return compare_strings(profile, profile->locks.items[a].name, profile->locks.items[b].name);
}

static int compare_lock_sets(const struct profile *profile, uint32_t a, uint32_t b)
{
    const struct lock_set_node *sets = profile->lock_sets.items;
    for (; a != LOCK_SET_EMPTY && b != LOCK_SET_EMPTY; a = sets[a].rest, b = sets[b].rest) {
        int order = compare_locks(profile, sets[a].lock, sets[b].lock);
        if (order)
            return order;
    }
    return COMPARE(a, b);
}

static int compare_samples(const void *first, const void *second, void *context)
{
    const struct profile *profile = context;
    const struct pprof_sample *a = first, *b = second;
    const struct thread *a_thread = &profile->threads.items[a->like->thread];
    const struct thread *b_thread = &profile->threads.items[b->like->thread];
    int order = COMPARE(a->node, b->node);
    order = order ?: COMPARE(a_thread->pid, b_thread->pid);
    order = order ?: COMPARE(a_thread->tid, b_thread->tid);
    order = order ?: compare_strings(profile, a_thread->name, b_thread->name);
    order = order ?: compare_strings(profile, a_thread->process_name, b_thread->process_name);
    order = order ?: compare_strings(profile, a_thread->cgroup, b_thread->cgroup);
    order = order ?: COMPARE(a->like->state, b->like->state);
    order = order ?: compare_locks(profile, a->like->lock, b->like->lock);
    order = order ?: compare_locks(profile, a->like->waits_for, b->like->waits_for);
    return order ?: compare_lock_sets(profile, a->like->held, b->like->held);
}

/* Their order does not depend on how they were collected. `heap` has a total for each sample, or is NULL. */
static pprof_sample_list merge_samples(const struct profile *profile, const struct view *view,
                                       const struct heap_total *heap)
{
    /* Merging by ids first leaves few to sort. */
    pprof_sample_list list = {0};
    struct interner kinds = {0};
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = &profile->samples.items[i];
        const uint32_t kind[] = {view->sample_nodes[i], sample->thread,    sample->state,
                                 sample->lock,          sample->waits_for, sample->held};
        uint32_t index = interner_add(&kinds, kind, sizeof kind);
        struct pprof_sample own = {view->sample_nodes[i], sample, {sample->weight, sample->weight}};
        if (heap)
            own = (struct pprof_sample){
                own.node,
                sample,
                {heap[i].allocated_objects, heap[i].allocated_bytes, heap[i].live_objects, heap[i].live_bytes}};
        if (index >= list.count)
            ARRAY_PUSH(&list, own);
        else
            add_weights(&list.items[index], &own);
    }
    interner_deinit(&kinds);
    if (!list.count)
        return list;

    qsort_r(list.items, list.count, sizeof *list.items, compare_samples, (void *)profile);
    struct pprof_sample *last = list.items;
    for (size_t i = 1; i < list.count; i++) {
        if (compare_samples(last, &list.items[i], (void *)profile) == 0)
            add_weights(last, &list.items[i]);
        else
            *++last = list.items[i];
    }
    list.count = (size_t)(last - list.items) + 1;
    return list;
}

/* One of the values that each sample has. pprof needs integers, and rounding the running sum keeps the total right. */
struct column {
    const char *type, *unit;
    double per_weight;
    double weight_so_far;
    int64_t written;
};

struct pprof {
    const struct profile *profile;
    struct view view;
    ARRAY(uint8_t) packed; /* The message so far. */
    struct column columns[MAX_COLUMNS];
    size_t column_count;
    bool is_of_heap;

    struct interner strings, functions;
    struct map mapping_ids; /* By the string of the module. */

    /* Room for the entry that is being written. */
    ARRAY(uint64_t) locations;
    ARRAY(Pprof__Label) labels;
    ARRAY(Pprof__Label *) label_pointers;
};

static void write_part(struct pprof *pprof, const Pprof__Profile *part)
{
    size_t size = pprof__profile__get_packed_size(part);
    ARRAY_RESERVE(&pprof->packed, pprof->packed.count + size + 1);
    pprof->packed.count += pprof__profile__pack(part, pprof->packed.items + pprof->packed.count);
}

/* Appends the entry at `pointer` to one of the profile's repeated fields. */
#define WRITE_ENTRY(pprof, field, pointer) \
    do { \
        Pprof__Profile part = PPROF__PROFILE__INIT; \
        part.n_##field = 1; \
        part.field = (pointer); \
        write_part(pprof, &part); \
    } while (0)

static int64_t add_string(struct pprof *pprof, const char *bytes)
{
    AUTO_FREE char *text = text_printable(bytes);
    return interner_add_text(&pprof->strings, text);
}

static Pprof__ValueType value_type(struct pprof *pprof, const struct column *column)
{
    Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
    type.type = add_string(pprof, column->type);
    type.unit = add_string(pprof, column->unit);
    return type;
}

static bool has_whole_weights(const struct profile *profile)
{
    return !ARRAY_ANY(sample, &profile->samples, sample->weight != floor(sample->weight));
}

/* pprof shows the last column unless it is told otherwise. */
static void choose_columns(struct pprof *pprof)
{
    const struct profile *profile = pprof->profile;
    static const struct column of_heap[MAX_COLUMNS] = {{"alloc_objects", "count", .per_weight = 1},
                                                       {"alloc_space", "bytes", .per_weight = 1},
                                                       {"inuse_objects", "count", .per_weight = 1},
                                                       {"inuse_space", "bytes", .per_weight = 1}};
    if (pprof->is_of_heap) {
        memcpy(pprof->columns, of_heap, sizeof of_heap);
        pprof->column_count = MAX_COLUMNS;
        return;
    }
    const char *unit = profile_unit(profile);
    bool is_time = profile->ns_per_weight > 0, is_bytes = strcmp(unit, "bytes") == 0;
    if (!is_time || (strcmp(unit, "samples") == 0 && has_whole_weights(profile)))
        pprof->columns[pprof->column_count++] =
            (struct column){.type = is_bytes ? "space" : unit, .unit = is_bytes ? "bytes" : "count", .per_weight = 1};
    if (is_time)
        pprof->columns[pprof->column_count++] = (struct column){.type = mode_traits(profile->mode)->pprof_type,
                                                                .unit = "nanoseconds",
                                                                .per_weight = profile->ns_per_weight};
}

static void write_comment(struct pprof *pprof, const char *text)
{
    int64_t comment = add_string(pprof, text);
    if (*text)
        WRITE_ENTRY(pprof, comment, &comment);
}

static void write_header(struct pprof *pprof, const struct render_options *options)
{
    const struct profile *profile = pprof->profile;
    for (size_t i = 0; i < pprof->column_count; i++) {
        Pprof__ValueType type = value_type(pprof, &pprof->columns[i]), *entry = &type;
        WRITE_ENTRY(pprof, sample_type, &entry);
    }
    const struct column *shown = &pprof->columns[pprof->column_count - 1];
    Pprof__ValueType period_type = value_type(pprof, shown);
    Pprof__Profile header = PPROF__PROFILE__INIT;
    header.time_nanos = (int64_t)profile->wall_start_ns;
    header.duration_nanos = (int64_t)profile->duration_ns;
    header.period_type = &period_type;
    header.period = llround(shown->per_weight);
    if (pprof->is_of_heap && profile->mode == MODE_HEAP_ALLOCATED)
        header.default_sample_type = add_string(pprof, "alloc_space");
    write_part(pprof, &header);

    write_comment(pprof, options->title ?: profile_string(profile, profile->command));
    ARRAY_EACH(note, &profile->notes) {
        write_comment(pprof, profile_string(profile, *note));
    }
    if (pprof->view.cut_weight > 0) {
        AUTO_FREE char *cut = view_describe_cut(profile, pprof->view.cut_weight);
        write_comment(pprof, cut);
    }
    if (profile->ns_per_weight == 0 && !has_whole_weights(profile))
        write_comment(pprof, "Fractional weights were rounded, because pprof has only whole values.");
}

/* The mapping's flags tell pprof that there is nothing left to look up in the binary. */
static uint64_t add_mapping(struct pprof *pprof, const char *module)
{
    Pprof__Mapping mapping = PPROF__MAPPING__INIT, *entry = &mapping;
    mapping.filename = add_string(pprof, module);
    mapping.id = map_get(&pprof->mapping_ids, (uint64_t)mapping.filename);
    if (!mapping.id) {
        mapping.id = pprof->mapping_ids.count + 1;
        mapping.has_functions = mapping.has_filenames = mapping.has_line_numbers = mapping.has_inline_frames = true;
        map_put(&pprof->mapping_ids, (uint64_t)mapping.filename, mapping.id);
        WRITE_ENTRY(pprof, mapping, &entry);
    }
    return mapping.id;
}

/* pprof adds up functions by name, so functions that share a name get their file or binary added to it. Only those
 * get a system name: if it equalled the name, pprof would simplify the name as if it were C++. */
static uint64_t add_function(struct pprof *pprof, const struct view_label *label)
{
    Pprof__Function function = PPROF__FUNCTION__INIT, *entry = &function;
    function.name = add_string(pprof, label->function);
    if (*label->name && strcmp(label->name, label->function) != 0 && label->kind != FRAME_KERNEL)
        function.system_name = add_string(pprof, label->name);
    function.filename = add_string(pprof, label->file);
    function.start_line = label->function_line;
    const int64_t key[] = {function.name, function.filename, function.start_line};
    uint32_t known_count = interner_count(&pprof->functions);
    function.id = interner_add(&pprof->functions, key, sizeof key) + 1;
    if (function.id > known_count)
        WRITE_ENTRY(pprof, function, &entry);
    return function.id;
}

/* Writes a location for each label of the view. */
static void write_locations(struct pprof *pprof)
{
    /* pprof takes the first mapping for the program. */
    const struct view_label *program =
        ARRAY_FIND(label, &pprof->view.labels, label->kind == FRAME_PROGRAM && *label->module);
    add_mapping(pprof, program ? program->module : "");

    for (size_t i = 0; i < pprof->view.labels.count; i++) {
        const struct view_label *label = &pprof->view.labels.items[i];
        Pprof__Line line = PPROF__LINE__INIT, *lines = &line;
        line.function_id = add_function(pprof, label);
        line.line = label->line;
        Pprof__Location location = PPROF__LOCATION__INIT, *entry = &location;
        location.id = i + 1;
        location.mapping_id = add_mapping(pprof, label->module);
        location.n_line = 1;
        location.line = &lines;
        WRITE_ENTRY(pprof, location, &entry);
    }
}

/* A label with neither text nor a number is left out. */
static void add_label(struct pprof *pprof, const char *key, const char *text, int64_t number)
{
    if (!*text && !number)
        return;
    Pprof__Label label = PPROF__LABEL__INIT;
    label.key = add_string(pprof, key);
    label.str = add_string(pprof, text);
    label.num = number;
    ARRAY_PUSH(&pprof->labels, label);
}

static void add_lock_label(struct pprof *pprof, const char *key, uint32_t lock)
{
    add_label(pprof, key, profile_lock_name(pprof->profile, lock), 0);
}

static void gather_labels(struct pprof *pprof, const struct sample *sample)
{
    const struct profile *profile = pprof->profile;
    const struct thread *thread = &profile->threads.items[sample->thread];
    pprof->labels.count = pprof->label_pointers.count = 0;
    add_label(pprof, "process", profile_string(profile, thread->process_name), 0);
    if (profile->merges_programs)
        add_label(pprof, "program", profile_string(profile, thread->process_name), 0);
    add_label(pprof, "cgroup", profile_string(profile, thread->cgroup), 0);
    add_label(pprof, "pid", "", thread->pid);
    add_label(pprof, "thread", profile_string(profile, thread->name), 0);
    add_label(pprof, "tid", "", thread->tid);
    /* An imported sample has no known state, and a block has none. */
    if (profile->backend != STRING_EMPTY && !mode_is_of_heap(profile->mode))
        add_label(pprof, "state", thread_state_name(sample->state), 0);
    add_lock_label(pprof, "lock", sample->lock);
    add_lock_label(pprof, "waits_for", sample->waits_for);
    for (uint32_t set = sample->held; set != LOCK_SET_EMPTY; set = profile->lock_sets.items[set].rest)
        add_lock_label(pprof, "holds", profile->lock_sets.items[set].lock);
    ARRAY_EACH(label, &pprof->labels) {
        ARRAY_PUSH(&pprof->label_pointers, label);
    }
}

static void write_sample(struct pprof *pprof, const struct pprof_sample *merged)
{
    int64_t values[MAX_COLUMNS];
    for (size_t i = 0; i < pprof->column_count; i++) {
        struct column *column = &pprof->columns[i];
        column->weight_so_far += merged->weights[i];
        values[i] = llround(column->weight_so_far * column->per_weight) - column->written;
        column->written += values[i];
    }
    const struct view_node *nodes = pprof->view.nodes.items;
    pprof->locations.count = 0;
    size_t room = pprof->view.cut_weight > 0 ? VIEW_CUT_DEPTH : SIZE_MAX;
    uint32_t node = merged->node;
    for (; node != VIEW_ROOT && pprof->locations.count < room; node = nodes[node].parent)
        ARRAY_PUSH(&pprof->locations, nodes[node].label + 1);
    if (node != VIEW_ROOT)
        ARRAY_PUSH(&pprof->locations, pprof->view.cut_label + 1);
    gather_labels(pprof, merged->like);

    Pprof__Sample sample = PPROF__SAMPLE__INIT, *entry = &sample;
    sample.n_location_id = pprof->locations.count;
    sample.location_id = pprof->locations.items;
    sample.n_value = pprof->column_count;
    sample.value = values;
    sample.n_label = pprof->label_pointers.count;
    sample.label = pprof->label_pointers.items;
    WRITE_ENTRY(pprof, sample, &entry);
}

static void pprof_deinit(struct pprof *pprof)
{
    view_deinit(&pprof->view);
    interner_deinit(&pprof->strings);
    interner_deinit(&pprof->functions);
    map_deinit(&pprof->mapping_ids);
    free(pprof->packed.items);
    free(pprof->locations.items);
    free(pprof->labels.items);
    free(pprof->label_pointers.items);
}

/* `heap` is as for merge_samples(). */
static struct error *write_profile(const struct profile *profile, const heap_total_list *heap,
                                   const struct render_options *options, FILE *stream)
{
    double objects = heap ? ARRAY_SUM(double, total, heap, total->allocated_objects + total->live_objects) : 0;
    if (fmax(profile_total_weight(profile) * fmax(profile->ns_per_weight, 1), objects) >= MAX_TOTAL)
        return error_hint(error_new("cannot write pprof: the weights add up to more than its 64-bit values hold"),
                          "Choose flamegraph, folded or speedscope.");
    CLEANUP(pprof_deinit) struct pprof pprof = {.profile = profile, .is_of_heap = heap != NULL};
    view_init(&pprof.view, profile,
              &(struct view_options){
                  .by_line = true, .has_full_paths = true, .spells_out_stacks = true, .omits_thread_roots = true});
    add_string(&pprof, "");
    choose_columns(&pprof);
    write_header(&pprof, options);
    write_locations(&pprof);

    AUTO_FREE pprof_sample_list samples = merge_samples(profile, &pprof.view, heap ? heap->items : NULL);
    ARRAY_EACH(sample, &samples) {
        write_sample(&pprof, sample);
    }

    ARRAY_EACH(string, &pprof.strings.entries) {
        ProtobufCBinaryData text = {strlen(string->bytes), (uint8_t *)string->bytes};
        WRITE_ENTRY(&pprof, string_table, &text);
    }
    return gzip_write(pprof.packed.items, pprof.packed.count, stream);
}

struct error *pprof_write(const struct profile *profile, const struct render_options *options, FILE *stream)
{
    if (!mode_is_of_heap(profile->mode) || (profile->samples.count && !profile->heap.changes.count))
        return write_profile(profile, NULL, options, stream);
    /* Go's four types take every stack of the log, and not only those that the samples show. */
    AUTO_FREE heap_total_list totals = heap_totals(profile);
    AUTO_FREE ARRAY(struct sample) samples = {0};
    ARRAY_EACH(total, &totals) {
        ARRAY_PUSH(&samples, (struct sample){.weight = total->allocated_bytes + total->live_bytes,
                                             .thread = total->thread,
                                             .stack = total->stack});
    }
    struct profile of_totals = *profile;
    of_totals.samples.items = samples.items;
    of_totals.samples.count = samples.count;
    return write_profile(&of_totals, &totals, options, stream);
}
