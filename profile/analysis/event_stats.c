#include "profile/analysis/event_stats.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "profile/analysis/spans.h"

/* What is known of one name, part of the way through the spans in their nested order. */
struct name_progress {
    struct span_total total;
    ARRAY(uint64_t) durations_ns;
    uint64_t track;
    uint64_t timed_ns, measured_ns; /* How far along that track its time, and its memory, have been counted. */
};

/* Only made-up figures come near the limits, and those must not wrap around. */
static void add_time(uint64_t *sum_ns, uint64_t ns)
{
    *sum_ns = ns > UINT64_MAX - *sum_ns ? UINT64_MAX : *sum_ns + ns;
}

static void add_bytes(int64_t *sum, int64_t bytes)
{
    if (__builtin_add_overflow(*sum, bytes, sum))
        *sum = bytes > 0 ? INT64_MAX : INT64_MIN;
}

static void count_span(struct name_progress *progress, const struct program_span *span, uint64_t self_ns)
{
    if (progress->track != span_track(span)) {
        progress->track = span_track(span);
        progress->timed_ns = progress->measured_ns = 0;
    }
    struct span_total *total = &progress->total;
    uint64_t end_ns = span_end_ns(span);
    total->count++;
    total->open_count += span->is_open;
    ARRAY_PUSH(&progress->durations_ns, span->duration_ns);
    uint64_t new_ns = end_ns - MIN(end_ns, MAX(span->ts_ns, progress->timed_ns));
    add_time(&total->total_ns, new_ns);
    add_time(&total->self_ns, self_ns);
    progress->timed_ns = MAX(progress->timed_ns, end_ns);
    if (span->has_memory && (end_ns > progress->measured_ns || span->ts_ns == progress->measured_ns)) {
        total->has_memory = true;
        add_bytes(&total->memory_bytes, span->memory_bytes);
        progress->measured_ns = end_ns;
    }
}

static uint64_t percentile_ns(const struct name_progress *progress, size_t percent)
{
    return progress->durations_ns.items[(progress->durations_ns.count * percent + 99) / 100 - 1];
}

static struct span_total finish_name(struct name_progress *progress)
{
    ARRAY_SORT(&progress->durations_ns, array_compare_keys);
    struct span_total total = progress->total;
    /* Where two overlap without nesting, both have the shared time as their own. */
    total.self_ns = MIN(total.self_ns, total.total_ns);
    total.median_ns = percentile_ns(progress, 50);
    total.p90_ns = percentile_ns(progress, 90);
    total.p99_ns = percentile_ns(progress, 99);
    total.max_ns = percentile_ns(progress, 100);
    free(progress->durations_ns.items);
    return total;
}

static int compare_spans(const void *left, const void *right)
{
    const struct span_total *a = left, *b = right;
    return COMPARE(b->total_ns, a->total_ns) ?: COMPARE(a->name, b->name);
}

static void add_spans(struct event_stats *stats, const struct profile *profile)
{
    CLEANUP(span_nesting_deinit) struct span_nesting nesting;
    span_nesting_init(&nesting, profile);
    CLEANUP(interner_deinit) struct interner rows = {0};
    AUTO_FREE ARRAY(struct name_progress) names = {0};
    for (size_t i = 0; i < profile->spans.count; i++) {
        const struct program_span *span = &profile->spans.items[nesting.order[i]];
        if (span->is_instant)
            continue;
        size_t row = interner_add(&rows, &span->label.name, sizeof span->label.name);
        if (row >= names.count)
            ARRAY_PUSH(&names, (struct name_progress){.total.name = span->label.name});
        count_span(&names.items[row], span, nesting.places[nesting.order[i]].self_ns);
    }
    ARRAY_EACH(progress, &names) {
        ARRAY_PUSH(&stats->spans, finish_name(progress));
    }
    ARRAY_SORT(&stats->spans, compare_spans);
}

static int compare_instants(const void *left, const void *right)
{
    const struct instant_total *a = left, *b = right;
    return COMPARE(b->count, a->count) ?: COMPARE(a->name, b->name);
}

static void add_instants(struct event_stats *stats, const struct profile *profile)
{
    CLEANUP(map_deinit) struct map counts = {0};
    ARRAY_EACH(span, &profile->spans) {
        if (span->is_instant)
            map_increase(&counts, span->label.name, 1);
    }
    MAP_EACH(entry, &counts) {
        ARRAY_PUSH(&stats->instants, (struct instant_total){(uint32_t)entry->key, entry->value});
    }
    ARRAY_SORT(&stats->instants, compare_instants);
}

static void add_counters(struct event_stats *stats, const struct profile *profile)
{
    CLEANUP(interner_deinit) struct interner rows = {0};
    ARRAY_EACH(counter, &profile->counters) {
        uint64_t key = map_key_of_pair((uint32_t)counter->pid, counter->label.name);
        size_t row = interner_add(&rows, &key, sizeof key);
        if (row >= stats->counters.count) {
            bool is_bytes = counter_is_in_bytes(profile_string(profile, counter->label.name));
            ARRAY_PUSH(&stats->counters,
                       (struct counter_total){counter->label.name, counter->pid, .min = counter->value,
                                              .max = counter->value, .is_bytes = is_bytes});
        }
        struct counter_total *total = &stats->counters.items[row];
        total->count++;
        total->min = MIN(total->min, counter->value);
        total->max = MAX(total->max, counter->value);
        if (counter->ts_ns >= total->last_ns) {
            total->last = counter->value;
            total->last_ns = counter->ts_ns;
        }
    }
}

void event_stats_init(struct event_stats *stats, const struct profile *profile)
{
    *stats = (struct event_stats){0};
    add_spans(stats, profile);
    add_instants(stats, profile);
    add_counters(stats, profile);
}

void event_stats_deinit(struct event_stats *stats)
{
    free(stats->spans.items);
    free(stats->instants.items);
    free(stats->counters.items);
}
