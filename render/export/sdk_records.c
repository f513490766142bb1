#include "render/export/sdk_records.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "profile/analysis/event_stats.h"
#include "profile/analysis/stats.h"
#include "render/import/import.h"

struct records {
    ARRAY(struct perfspy_records_row) rows;
    ARRAY(char) texts;
};

/* Returns its offset. */
static size_t add_text(struct records *records, const char *bytes)
{
    AUTO_FREE char *text = text_printable(bytes);
    size_t offset = records->texts.count;
    ARRAY_EXTEND(&records->texts, text, strlen(text) + 1);
    return offset;
}

static void add_rows(struct records *records, const struct stats *stats, const struct event_stats *events)
{
    const struct profile *profile = stats->profile;
    ARRAY_EACH(function, &stats->functions) {
        ARRAY_PUSH(&records->rows,
                   (struct perfspy_records_row){add_text(records, function->name),
                                                .self_ms = function->self * profile->ns_per_weight / NS_PER_MS,
                                                .total_ms = function->total * profile->ns_per_weight / NS_PER_MS});
    }
    ARRAY_EACH(span, &events->spans) {
        ARRAY_PUSH(&records->rows, (struct perfspy_records_row){add_text(records, profile_string(profile, span->name)),
                                                                span->count, ms_from_ns(span->self_ns),
                                                                ms_from_ns(span->total_ns), ms_from_ns(span->median_ns),
                                                                ms_from_ns(span->p90_ns), ms_from_ns(span->p99_ns),
                                                                ms_from_ns(span->max_ns), span->memory_bytes});
    }
}

struct error *sdk_records_write(const char *path, FILE *stream)
{
    CLEANUP(profile_deinit) struct profile profile;
    TRY(import_profile(path, false, &profile));
    CLEANUP(stats_deinit) struct stats stats;
    stats_init(&stats, &profile, false);
    CLEANUP(event_stats_deinit) struct event_stats events;
    event_stats_init(&events, &profile);

    struct records records = {0};
    add_text(&records, profile_string(&profile, profile.title));
    add_rows(&records, &stats, &events);
    bool counts_samples = strcmp(profile_unit(&profile), "samples") == 0 && stats.total < 0x1p63;
    struct perfspy_records_summary summary = {.magic = PERFSPY_RECORDS_MAGIC,
                                              .function_count = stats.functions.count,
                                              .span_count = events.spans.count,
                                              .text_size = records.texts.count,
                                              .samples = counts_samples ? (uint64_t)stats.total : 0,
                                              .lost_samples = profile.tallies[TALLY_LOST],
                                              .lost_events = profile.lost_events,
                                              .duration_s = (double)profile.duration_ns / NS_PER_S};
    fwrite(&summary, sizeof summary, 1, stream);
    if (records.rows.count)
        fwrite(records.rows.items, sizeof *records.rows.items, records.rows.count, stream);
    fwrite(records.texts.items, 1, records.texts.count, stream);
    free(records.rows.items);
    free(records.texts.items);
    return NULL;
}
