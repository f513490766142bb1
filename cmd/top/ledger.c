#include "cmd/top/ledger.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/session/outputs.h"
#include "cmd/session/render_job.h"

#define SHORTEST_RECENT_NS (3 * NS_PER_S)
#define SHORTEST_INCIDENT_NS (3 * NS_PER_MS) /* Locks are looked at each millisecond, which proves no shorter hold. */

enum {
    MAX_WINDOW_BYTES = 64 << 20,
    MAX_SUM_ENTRIES = 300000,
    MAX_SUM_THREADS = 20000, /* Adding a segment takes time for each. */
    MAX_NOTES = 20
};

static void start_sums(struct ledger *ledger)
{
    profile_init(&ledger->older.profile, false);
    profile_init(&ledger->newer.profile, false);
}

static void release_sums(struct ledger *ledger)
{
    function_totals_deinit(&ledger->functions);
    incident_log_deinit(&ledger->incidents);
    profile_deinit(&ledger->older.profile);
    profile_deinit(&ledger->newer.profile);
}

void ledger_init(struct ledger *ledger, const struct settings *settings, uint64_t interval_ns)
{
    *ledger = (struct ledger){.settings = settings,
                              .recent_ns = MAX(interval_ns, SHORTEST_RECENT_NS),
                              .shortest_ns = MIN(settings->locks.threshold_ns, SHORTEST_INCIDENT_NS)};
    ledger->window = window_new(ledger->recent_ns, MAX_WINDOW_BYTES);
    start_sums(ledger);
}

void ledger_deinit(struct ledger *ledger)
{
    release_sums(ledger);
    roster_deinit(&ledger->threads);
    interner_deinit(&ledger->notes);
    window_free(ledger->window);
}

void ledger_reset(struct ledger *ledger)
{
    release_sums(ledger);
    start_sums(ledger);
    ledger->counts = (struct counts){0};
    ledger->reset_serial = ledger->serial;
    ledger->has_forgotten = false;
}

static bool is_full(const struct profile *sum)
{
    size_t entries = sum->stacks.count + sum->samples.count + sum->locks.count + interner_count(&sum->strings) +
                     interner_count(&sum->frames);
    return entries > MAX_SUM_ENTRIES || sum->threads.count > MAX_SUM_THREADS;
}

static void add_to_flamegraph(struct ledger *ledger, const struct segment *segment)
{
    struct profile *sum = &ledger->newer.profile;
    if (is_full(sum)) {
        ledger->has_forgotten |= ledger->older.profile.duration_ns > 0;
        profile_deinit(&ledger->older.profile);
        ledger->older = ledger->newer;
        profile_init(sum, false);
    }
    segment_add_to(segment, sum);
    sum->holds.count = sum->waiters.count = 0;
}

void ledger_add(struct ledger *ledger, const struct segment *segment)
{
    const struct profile *profile = &segment->profile;
    const struct view_options *view = &ledger->settings->render.view;
    ledger->serial = segment->serial;
    ledger->end_ns = profile->start_ns + profile->duration_ns;
    struct counts *counts = &ledger->counts;
    counts->elapsed_ns += profile->duration_ns;
    counts->weight += profile_total_weight(profile);
    counts->lost_events += profile->lost_events;
    counts->incidents += incidents_count(profile, ledger->settings->locks.threshold_ns);
    for (int tally = 0; tally < TALLY_COUNT; tally++)
        counts->tallies[tally] += profile->tallies[tally];
    ARRAY_EACH(note, &profile->notes) {
        if (interner_count(&ledger->notes) < MAX_NOTES)
            interner_add_text(&ledger->notes, profile_string(profile, *note));
    }
    function_totals_add(&ledger->functions, profile);
    incident_log_add(&ledger->incidents, segment, ledger->window, ledger->shortest_ns, &ledger->functions, view);
    add_to_flamegraph(ledger, segment);
}

/* It takes whole segments, as a lock's totals cannot be split. */
static void sum_recent(const struct ledger *ledger, struct profile *recent, struct map *holding_ns)
{
    profile_init(recent, false);
    uint64_t serial = ledger->reset_serial;
    for (const struct segment *segment; (segment = window_next(ledger->window, serial, 0)); segment_release(segment)) {
        serial = segment->serial;
        uint64_t middle_ns = segment->profile.start_ns + segment->profile.duration_ns / 2;
        if (middle_ns + ledger->recent_ns < ledger->end_ns && serial != ledger->serial)
            continue;
        segment_add_to(segment, recent);
        roster_add_holding(holding_ns, &segment->profile);
    }
    recent->notes.count = 0;
    for (uint32_t id = 0; id < interner_count(&ledger->notes); id++)
        profile_add_note(recent, "%s", (const char *)interner_get(&ledger->notes, id));
}

void ledger_fill_board(struct ledger *ledger, const struct live_status *status, struct board *board)
{
    const struct settings *settings = ledger->settings;
    /* With no segment to go by, as after a reset, the columns stay as they were. */
    enum mode mode = mode_weighs_bytes(settings_mode(settings)) ? settings_mode(settings) : board->recent.mode;
    pid_t pid = status->pid ?: board->status.pid;
    board_deinit(board);
    *board = (struct board){.status = *status, .serial = ledger->serial, .counts = ledger->counts};
    board->status.pid = pid;
    CLEANUP(map_deinit) struct map holding_ns = {0};
    sum_recent(ledger, &board->recent, &holding_ns);
    if (!board->recent.duration_ns)
        board->recent.mode = mode;
    function_table_init(&board->functions, &ledger->functions, &board->recent, settings->render.view.has_full_paths);
    board->incidents = incident_log_copy(&ledger->incidents);
    struct roster earlier = ledger->threads;
    roster_init(&ledger->threads, &earlier, &board->recent, &holding_ns, status->pid);
    roster_deinit(&earlier);
    board->threads = roster_choose(&ledger->threads, &settings->sampling.thread_globs);
}

void board_deinit(struct board *board)
{
    profile_deinit(&board->recent);
    function_table_deinit(&board->functions);
    roster_deinit(&board->threads);
    incident_log_deinit(&board->incidents);
}

struct error *ledger_save(const struct ledger *ledger, enum sample_scope scope, const char *program, char **report)
{
    CLEANUP(profile_deinit) struct profile sum;
    profile_init(&sum, false);
    if (ledger->older.profile.duration_ns)
        segment_add_to(&ledger->older, &sum);
    segment_add_to(&ledger->newer, &sum);
    struct profile shown = profile_in_scope(&sum, scope);
    AUTO_FREE struct sample *samples = shown.samples.items;
    if (!shown.samples.count)
        return error_new("nothing to save: there are no samples yet");
    if (scope == SCOPE_RUNNING && mode_samples_all_time(shown.mode))
        shown.mode = MODE_CPU;

    CLEANUP(outputs_deinit) struct outputs outputs = {0};
    TRY(outputs_add_default(&outputs, program, NULL));
    const struct output *output = &outputs.list.items[0];
    struct render_job job = {&shown, output->format, &ledger->settings->render};
    TRY(output_file_write(output->file, render_job_write, &job));
    const char *path = output_file_path(output->file);
    *report = ledger->has_forgotten
                  ? must_format("saved %s, with only the last %.0f s", path, (double)sum.duration_ns / NS_PER_S)
                  : must_format("saved %s", path);
    return NULL;
}
