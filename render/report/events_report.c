#include "render/report/events_report.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "profile/analysis/event_stats.h"
#include "render/number.h"

enum {
    SUMMARY_ROWS = 5
};

static void write_spans(struct document *document, const struct profile *profile, const struct event_stats *stats,
                        size_t limit, bool is_summary)
{
    bool has_memory = false, has_open = false;
    for (size_t i = 0; i < MIN(stats->spans.count, limit); i++) {
        has_memory |= stats->spans.items[i].has_memory;
        has_open |= stats->spans.items[i].open_count > 0;
    }
    struct column columns[] = {
        {"COUNT", .width = 8},
        {"SELF ms", .width = 11},
        {"TOTAL ms", .width = 11},
        {"MEDIAN ms", .width = 9},
        {"P90 ms", .width = 9, .is_hidden = is_summary},
        {"P99 ms", .width = 9, .is_hidden = is_summary},
        {"MAX ms", .width = 9},
        {"MEMORY", .width = 10, .is_hidden = is_summary || !has_memory},
        {"SPAN", .has_words = true},
    };
    struct table table = TABLE_OF(columns);
    for (size_t i = 0; i < MIN(stats->spans.count, limit); i++) {
        const struct span_total *span = &stats->spans.items[i];
        AUTO_FREE char *memory = span->has_memory ? number_spell_bytes((double)span->memory_bytes) : NULL;
        AUTO_FREE char *open = span->open_count ? must_format(" (%zu open)", span->open_count) : NULL;
        table_add_row(&table, "%zu\t%.3f\t%.3f\t%.3f\t%.3f\t%.3f\t%.3f\t%s\t%s%s", span->count,
                      ms_from_ns(span->self_ns), ms_from_ns(span->total_ns), ms_from_ns(span->median_ns),
                      ms_from_ns(span->p90_ns), ms_from_ns(span->p99_ns), ms_from_ns(span->max_ns), memory ?: "-",
                      profile_string(profile, span->name), open ?: "");
    }
    document_table(document, &table);
    document_rest(document, stats->spans.count, limit,
                  is_summary ? "`perfspy report` lists those of a .perfspy file" : ADVICE_RAISE_LIMIT);
    if (has_open && !is_summary)
        document_line(document, "An open span was not seen to end, and counts until it was last seen.");
}

static void write_instants(struct document *document, const struct profile *profile, const struct event_stats *stats,
                           size_t limit)
{
    struct column columns[] = {{"COUNT", .width = 8}, {"INSTANT", .has_words = true}};
    struct table table = TABLE_OF(columns);
    for (size_t i = 0; i < MIN(stats->instants.count, limit); i++)
        table_add_row(&table, "%zu\t%s", stats->instants.items[i].count,
                      profile_string(profile, stats->instants.items[i].name));
    document_limited_table(document, &table, stats->instants.count);
}

static char *spell_value(const struct counter_total *counter, double value)
{
    return counter->is_bytes ? number_spell_bytes(value) : must_format("%.*g", value == trunc(value) ? 12 : 6, value);
}

static void write_counters(struct document *document, const struct profile *profile, const struct event_stats *stats,
                           size_t limit)
{
    bool has_several_processes = ARRAY_ANY(counter, &stats->counters, counter->pid != stats->counters.items[0].pid);
    struct column columns[] = {
        {"MIN", .width = 12}, {"MAX", .width = 12}, {"LAST", .width = 12}, {"COUNTER", .has_words = true}};
    struct table table = TABLE_OF(columns);
    for (size_t i = 0; i < MIN(stats->counters.count, limit); i++) {
        const struct counter_total *counter = &stats->counters.items[i];
        AUTO_FREE char *min = spell_value(counter, counter->min);
        AUTO_FREE char *max = spell_value(counter, counter->max);
        AUTO_FREE char *last = spell_value(counter, counter->last);
        AUTO_FREE char *pid = has_several_processes ? must_format(" (pid %d)", counter->pid) : NULL;
        table_add_row(&table, "%s\t%s\t%s\t%s%s", min, max, last, profile_string(profile, counter->name), pid ?: "");
    }
    document_limited_table(document, &table, stats->counters.count);
}

char *events_describe_loss(const struct profile *profile)
{
    return must_format("%" PRIu64 " event%s lost, so the counts and totals of spans may be too low",
                       profile->lost_events, profile->lost_events == 1 ? " was" : "s were");
}

void events_write(struct document *document, const struct profile *profile, size_t limit)
{
    CLEANUP(event_stats_deinit) struct event_stats stats;
    event_stats_init(&stats, profile);
    if (stats.spans.count) {
        document_section(document);
        write_spans(document, profile, &stats, limit, false);
    }
    write_instants(document, profile, &stats, limit);
    write_counters(document, profile, &stats, limit);
    if (profile->lost_events) {
        AUTO_FREE char *loss = events_describe_loss(profile);
        document_section(document);
        document_line(document, "%s.", loss);
    }
}

void events_write_summary(struct document *document, const struct profile *profile)
{
    CLEANUP(event_stats_deinit) struct event_stats stats;
    event_stats_init(&stats, profile);
    if (stats.spans.count)
        write_spans(document, profile, &stats, SUMMARY_ROWS, true);
}

static json_t *span_json(const struct profile *profile, const struct span_total *span)
{
    return JSON_OBJECT_OF({"name", json_of_string(profile, span->name)}, {"count", json_of_count(span->count)},
                          {"self_ms", json_of_ms(span->self_ns)}, {"total_ms", json_of_ms(span->total_ns)},
                          {"median_ms", json_of_ms(span->median_ns)}, {"p90_ms", json_of_ms(span->p90_ns)},
                          {"p99_ms", json_of_ms(span->p99_ns)}, {"max_ms", json_of_ms(span->max_ns)},
                          {"memory_bytes", json_integer(span->memory_bytes)},
                          {"has_memory", json_boolean(span->has_memory)}, {"open", json_of_count(span->open_count)});
}

static json_t *instant_json(const struct profile *profile, const struct instant_total *instant)
{
    return JSON_OBJECT_OF({"name", json_of_string(profile, instant->name)}, {"count", json_of_count(instant->count)});
}

static json_t *counter_json(const struct profile *profile, const struct counter_total *counter)
{
    return JSON_OBJECT_OF({"name", json_of_string(profile, counter->name)}, {"pid", json_integer(counter->pid)},
                          {"count", json_of_count(counter->count)}, {"min", json_real(counter->min)},
                          {"max", json_real(counter->max)}, {"last", json_real(counter->last)});
}

json_t *events_json(const struct profile *profile, size_t limit)
{
    CLEANUP(event_stats_deinit) struct event_stats stats;
    event_stats_init(&stats, profile);
    json_t *spans = JSON_ARRAY_OF(span, &stats.spans, limit, span_json(profile, span));
    json_t *instants = JSON_ARRAY_OF(instant, &stats.instants, limit, instant_json(profile, instant));
    json_t *counters = JSON_ARRAY_OF(counter, &stats.counters, limit, counter_json(profile, counter));
    return JSON_OBJECT_OF({"spans", spans}, {"instants", instants}, {"counters", counters},
                          {"lost_events", json_of_count(profile->lost_events)});
}
