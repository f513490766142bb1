#include "cmd/report_events.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "cmd/report_data.h"
#include "profile/analysis/event_stats.h"

enum {
    SUMMARY_ROWS = 5
};

static double in_ms(uint64_t ns)
{
    return (double)ns / NS_PER_MS;
}

char *report_spell_bytes(double bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    size_t unit = 0;
    for (; fabs(bytes) >= 1000 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1000;
    return must_format(unit ? "%.1f %s" : "%.0f %s", bytes, units[unit]);
}

static char *span_title(const struct profile *profile, const struct span_total *span)
{
    const char *name = profile_string(profile, span->name);
    return span->open_count ? must_format("%s (%zu open)", name, span->open_count) : must_strdup(name);
}

static void print_spans(const struct profile *profile, const struct event_stats *stats, size_t limit)
{
    bool has_memory = false, has_open = false;
    for (size_t i = 0; i < MIN(stats->spans.count, limit); i++) {
        has_memory |= stats->spans.items[i].has_memory;
        has_open |= stats->spans.items[i].open_count > 0;
    }
    printf("\n%8s %11s %11s %9s %9s %9s %9s%s  SPAN\n", "COUNT", "SELF ms", "TOTAL ms", "MEDIAN ms", "P90 ms", "P99 ms",
           "MAX ms", has_memory ? "     MEMORY" : "");
    for (size_t i = 0; i < MIN(stats->spans.count, limit); i++) {
        const struct span_total *span = &stats->spans.items[i];
        AUTO_FREE char *title = span_title(profile, span);
        AUTO_FREE char *bytes = span->has_memory ? report_spell_bytes((double)span->memory_bytes) : NULL;
        AUTO_FREE char *memory = has_memory ? must_format(" %10s", bytes ?: "-") : NULL;
        message_line(stdout, "%8zu %11.3f %11.3f %9.3f %9.3f %9.3f %9.3f%s  %s", span->count, in_ms(span->self_ns),
                     in_ms(span->total_ns), in_ms(span->median_ns), in_ms(span->p90_ns), in_ms(span->p99_ns),
                     in_ms(span->max_ns), memory ?: "", title);
    }
    report_print_rest(stats->spans.count, limit);
    if (has_open)
        puts("An open span was not seen to end, and counts until it was last seen.");
}

static void print_instants(const struct profile *profile, const struct event_stats *stats, size_t limit)
{
    printf("\n%8s  INSTANT\n", "COUNT");
    for (size_t i = 0; i < MIN(stats->instants.count, limit); i++)
        message_line(stdout, "%8zu  %s", stats->instants.items[i].count,
                     profile_string(profile, stats->instants.items[i].name));
    report_print_rest(stats->instants.count, limit);
}

static char *spell_value(const struct counter_total *counter, double value)
{
    return counter->is_bytes ? report_spell_bytes(value) : must_format("%.*g", value == trunc(value) ? 12 : 6, value);
}

static void print_counters(const struct profile *profile, const struct event_stats *stats, size_t limit)
{
    bool has_several_processes = false;
    ARRAY_EACH(counter, &stats->counters) {
        has_several_processes |= counter->pid != stats->counters.items[0].pid;
    }
    printf("\n%12s %12s %12s  COUNTER\n", "MIN", "MAX", "LAST");
    for (size_t i = 0; i < MIN(stats->counters.count, limit); i++) {
        const struct counter_total *counter = &stats->counters.items[i];
        AUTO_FREE char *min = spell_value(counter, counter->min);
        AUTO_FREE char *max = spell_value(counter, counter->max);
        AUTO_FREE char *last = spell_value(counter, counter->last);
        AUTO_FREE char *pid = has_several_processes ? must_format(" (pid %d)", counter->pid) : NULL;
        message_line(stdout, "%12s %12s %12s  %s%s", min, max, last, profile_string(profile, counter->name), pid ?: "");
    }
    report_print_rest(stats->counters.count, limit);
}

static char *describe_loss(const struct profile *profile)
{
    return must_format("%" PRIu64 " event%s lost, so the counts and totals of spans may be too low",
                       profile->lost_events, profile->lost_events == 1 ? " was" : "s were");
}

void report_events_print(const struct profile *profile, size_t limit)
{
    CLEANUP(event_stats_deinit) struct event_stats stats;
    event_stats_init(&stats, profile);
    if (stats.spans.count)
        print_spans(profile, &stats, limit);
    if (stats.instants.count)
        print_instants(profile, &stats, limit);
    if (stats.counters.count)
        print_counters(profile, &stats, limit);
    AUTO_FREE char *loss = describe_loss(profile);
    if (profile->lost_events)
        printf("\n%s.\n", loss);
}

static void print_heaviest(const struct profile *profile)
{
    CLEANUP(event_stats_deinit) struct event_stats stats;
    event_stats_init(&stats, profile);
    if (stats.spans.count)
        message_detail("%8s %11s %11s %9s %9s  SPAN", "COUNT", "SELF ms", "TOTAL ms", "MEDIAN ms", "MAX ms");
    for (size_t i = 0; i < MIN(stats.spans.count, SUMMARY_ROWS); i++) {
        const struct span_total *span = &stats.spans.items[i];
        AUTO_FREE char *title = span_title(profile, span);
        message_detail("%8zu %11.3f %11.3f %9.3f %9.3f  %s", span->count, in_ms(span->self_ns), in_ms(span->total_ns),
                       in_ms(span->median_ns), in_ms(span->max_ns), title);
    }
    if (stats.spans.count > SUMMARY_ROWS)
        message_detail("... %zu more; `perfspy report` lists those of a .perfspy file",
                       stats.spans.count - SUMMARY_ROWS);
}

void report_events_print_summary(const struct profile *profile, bool is_quiet)
{
    if (!is_quiet)
        print_heaviest(profile);
    AUTO_FREE char *loss = describe_loss(profile);
    if (profile->lost_events)
        message_print("%s", loss);
}

static json_t *span_json(const struct profile *profile, const struct span_total *span)
{
    return json_pack("{so sI sf sf sf sf sf sf sI sb sI}", "name", json_of_string(profile, span->name), "count",
                     (json_int_t)span->count, "self_ms", in_ms(span->self_ns), "total_ms", in_ms(span->total_ns),
                     "median_ms", in_ms(span->median_ns), "p90_ms", in_ms(span->p90_ns), "p99_ms", in_ms(span->p99_ns),
                     "max_ms", in_ms(span->max_ns), "memory_bytes", (json_int_t)span->memory_bytes, "has_memory",
                     span->has_memory, "open", (json_int_t)span->open_count);
}

static json_t *instant_json(const struct profile *profile, const struct instant_total *instant)
{
    return json_pack("{so sI}", "name", json_of_string(profile, instant->name), "count", (json_int_t)instant->count);
}

static json_t *counter_json(const struct profile *profile, const struct counter_total *counter)
{
    return json_pack("{so si sI sf sf sf}", "name", json_of_string(profile, counter->name), "pid", counter->pid,
                     "count", (json_int_t)counter->count, "min", counter->min, "max", counter->max, "last",
                     counter->last);
}

void report_events_add_json(const struct profile *profile, size_t limit, json_t *object)
{
    CLEANUP(event_stats_deinit) struct event_stats stats;
    event_stats_init(&stats, profile);
    json_t *spans = json_array(), *instants = json_array(), *counters = json_array();
    for (size_t i = 0; i < MIN(stats.spans.count, limit); i++)
        json_array_append_new(spans, span_json(profile, &stats.spans.items[i]));
    for (size_t i = 0; i < MIN(stats.instants.count, limit); i++)
        json_array_append_new(instants, instant_json(profile, &stats.instants.items[i]));
    for (size_t i = 0; i < MIN(stats.counters.count, limit); i++)
        json_array_append_new(counters, counter_json(profile, &stats.counters.items[i]));
    json_object_set_new(object, "spans", spans);
    json_object_set_new(object, "instants", instants);
    json_object_set_new(object, "counters", counters);
    json_object_set_new(object, "lost_events", json_integer((json_int_t)profile->lost_events));
}
