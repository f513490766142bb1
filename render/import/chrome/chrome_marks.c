/* Pairs the beginnings and ends in a Chrome trace. */
#include <math.h>

#include "base/memory.h"
#include "render/import/chrome/chrome_file.h"
#include "render/trace/trace.h"

/* A frame that lasts for many samples is split into those samples again, so that a filter by time finds each. These
 * limits keep a small file from making a large profile. */
#define MAX_PARTS 1024
#define MAX_PARTED_SAMPLES (1 << 22)

struct beginning {
    const struct chrome_mark *mark;
    uint64_t cut_ns;  /* When a span around it ended, or 0. */
    size_t same_name; /* The previous open span with this name, plus one; or 0. */
    bool has_ended;
};

struct pairing {
    struct chrome_file *file;
    ARRAY(struct beginning) begun;
    ARRAY(size_t) nested; /* The open spans that no end has closed or skipped, innermost last. */
    struct map by_name;   /* The latest open span of each name, plus one. */
};

static int compare_marks(const void *first, const void *second)
{
    const struct chrome_mark *a = first, *b = second;
    return COMPARE(a->group, b->group) ?: COMPARE(a->span.ts_ns, b->span.ts_ns) ?: COMPARE(a->sequence, b->sequence);
}

/* The end's arguments are added to the beginning's, and replace those with the same key. */
static void join_arguments(struct profile *profile, struct event_label *label, const struct event_label *end)
{
    if (!end->argument_count)
        return;
    size_t first = profile->arguments.count;
    ARRAY_RESERVE(&profile->arguments, first + label->argument_count + end->argument_count);
    const struct argument *arguments = profile->arguments.items;
    CLEANUP(map_deinit) struct map end_keys = {0};
    for (uint32_t i = 0; i < end->argument_count; i++)
        map_put(&end_keys, arguments[end->first_argument + i].key, 1);
    for (uint32_t i = 0; i < label->argument_count; i++) {
        if (!map_get(&end_keys, arguments[label->first_argument + i].key))
            ARRAY_PUSH(&profile->arguments, arguments[label->first_argument + i]);
    }
    for (uint32_t i = 0; i < end->argument_count; i++)
        ARRAY_PUSH(&profile->arguments, arguments[end->first_argument + i]);
    label->first_argument = (uint32_t)first;
    label->argument_count = (uint32_t)(profile->arguments.count - first);
}

static void begin(struct pairing *pairing, const struct chrome_mark *mark)
{
    uint32_t name = mark->span.label.name;
    ARRAY_PUSH(&pairing->nested, pairing->begun.count);
    ARRAY_PUSH(&pairing->begun, (struct beginning){.mark = mark, .same_name = map_get(&pairing->by_name, name)});
    map_put(&pairing->by_name, name, pairing->begun.count);
}

/* An end closes the latest open span of its name, or else the innermost. Spans inside the closed one stay open, as
 * their own ends may still come. */
static void end(struct pairing *pairing, const struct chrome_mark *mark)
{
    size_t found = mark->span.label.name ? map_get(&pairing->by_name, mark->span.label.name) : 0;
    if (!found && pairing->nested.count)
        found = pairing->nested.items[pairing->nested.count - 1] + 1;
    if (!found || found > pairing->begun.count) {
        pairing->file->faults[CHROME_NO_BEGINNING]++;
        return;
    }
    for (; pairing->nested.count && pairing->nested.items[pairing->nested.count - 1] + 1 >= found;
         pairing->nested.count--)
        pairing->begun.items[pairing->nested.items[pairing->nested.count - 1]].cut_ns = mark->span.ts_ns;

    struct beginning *beginning = &pairing->begun.items[found - 1];
    struct program_span span = beginning->mark->span;
    size_t latest = map_get(&pairing->by_name, span.label.name);
    beginning->has_ended = true;
    while (latest && pairing->begun.items[latest - 1].has_ended)
        latest = pairing->begun.items[latest - 1].same_name;
    if (latest)
        map_put(&pairing->by_name, span.label.name, latest);
    else
        map_remove(&pairing->by_name, span.label.name);

    span.duration_ns = mark->span.ts_ns - span.ts_ns;
    join_arguments(pairing->file->profile, &span.label, &mark->span.label);
    chrome_add_span(pairing->file, span, beginning->mark->track);
}

static void add_spans(struct chrome_file *file, const struct chrome_mark *marks, size_t count)
{
    struct pairing pairing = {.file = file};
    for (const struct chrome_mark *mark = marks; mark < marks + count; mark++) {
        if (mark->phase == 'B')
            begin(&pairing, mark);
        else if (mark->phase == 'E')
            end(&pairing, mark);
        else
            file->faults[CHROME_NO_STACK]++;
    }
    for (size_t i = pairing.begun.count; i--;) {
        const struct beginning *beginning = &pairing.begun.items[i];
        struct program_span span = beginning->mark->span;
        span.is_open = true;
        span.duration_ns = beginning->cut_ns ? beginning->cut_ns - span.ts_ns : UINT64_MAX;
        if (!beginning->has_ended)
            chrome_add_span(file, span, beginning->mark->track);
    }
    free(pairing.begun.items);
    free(pairing.nested.items);
    map_deinit(&pairing.by_name);
}

/* Adds the samples for a stretch of time with one stack. The writer may have rounded each end of the stretch. */
static void add_stretch(struct profile *profile, struct sample sample, uint64_t length_ns)
{
    double weight = (double)length_ns / profile->ns_per_weight, whole = round(weight);
    bool is_whole = fabs(weight - whole) * profile->ns_per_weight <= 2.0 * (double)trace_resolution_ns(profile);
    bool can_part = is_whole && profile->rate_hz && whole <= MAX_PARTS && profile->samples.count < MAX_PARTED_SAMPLES;
    uint64_t parts = can_part ? (uint64_t)whole : weight > 0 && (!is_whole || whole > 0), end_ns = sample.ts_ns;
    sample.weight = can_part ? 1 : is_whole ? whole : weight;
    for (uint64_t left = parts; left--;) {
        sample.ts_ns = end_ns - length_ns / parts * left;
        profile_add_sample(profile, &sample);
    }
}

static struct error *add_samples(struct chrome_file *file, const struct chrome_mark *marks, size_t count)
{
    struct profile *profile = file->profile;
    struct sample sample = {.thread = chrome_thread_of(file, marks->track)};
    size_t depth = 0;
    for (const struct chrome_mark *mark = marks; mark < marks + count; mark++) {
        sample.ts_ns = mark->span.ts_ns;
        if (depth && !mode_weighs_bytes(profile->mode))
            add_stretch(profile, sample, sample.ts_ns - mark[-1].span.ts_ns);
        if (mark->phase == 'B') {
            struct span name = span_of(profile_string(profile, mark->span.label.name));
            sample.stack = profile_add_stack(profile, sample.stack, import_frame(profile, name, (struct frame){0}));
            TRY(import_check_limits(profile, ++depth));
        } else if (mark->phase == 'E' && depth) {
            sample.stack = profile->stacks.items[sample.stack].caller;
            depth--;
        } else if (mark->phase == 'E') {
            file->faults[CHROME_NO_BEGINNING]++;
        } else if (mode_weighs_bytes(profile->mode)) {
            /* The note is at the start of the sample's stretch, and a sample's time is at its end. */
            sample.ts_ns = mark + 1 < marks + count ? mark[1].span.ts_ns : sample.ts_ns;
            sample.weight = mark->bytes;
            profile_add_sample(profile, &sample);
        }
    }
    return NULL;
}

struct error *chrome_finish_marks(struct chrome_file *file)
{
    ARRAY_SORT(&file->marks, compare_marks);
    const struct chrome_mark *marks = file->marks.items;
    for (size_t start = 0, stop = 0; start < file->marks.count; start = stop) {
        while (stop < file->marks.count && marks[stop].group == marks[start].group)
            stop++;
        bool is_async = marks[start].group > UINT32_MAX;
        if (!is_async && (file->is_ours || file->tracks.items[marks[start].track].role == CHROME_ROLE_STACKS))
            TRY(add_samples(file, marks + start, stop - start));
        else
            add_spans(file, marks + start, stop - start);
    }
    return NULL;
}
