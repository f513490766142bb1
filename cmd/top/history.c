#include "cmd/top/history.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/session/outputs.h"

#define SHORTEST_RECENT_NS (3 * NS_PER_S)
#define SHORTEST_INCIDENT_NS (3 * NS_PER_MS) /* Locks are looked at each millisecond, which proves no shorter hold. */

enum {
    MAX_WINDOW_BYTES = 64 << 20,
    MAX_SUM_ENTRIES = 300000,
    MAX_SUM_THREADS = 20000, /* Adding a segment takes time for each. */
    MAX_NOTES = 20
};

static void start_sums(struct history *history)
{
    profile_init(&history->older.profile, false);
    profile_init(&history->newer.profile, false);
}

static void release_sums(struct history *history)
{
    function_totals_deinit(&history->functions);
    incident_log_deinit(&history->incidents);
    profile_deinit(&history->older.profile);
    profile_deinit(&history->newer.profile);
}

void history_init(struct history *history, const struct recording_settings *settings,
                  const struct render_options *render, uint64_t interval_ns)
{
    *history = (struct history){.settings = settings,
                                .render = render,
                                .recent_ns = MAX(interval_ns, SHORTEST_RECENT_NS),
                                .shortest_ns = MIN(settings->locks.threshold_ns, SHORTEST_INCIDENT_NS)};
    history->window = window_new(history->recent_ns, MAX_WINDOW_BYTES);
    start_sums(history);
}

void history_deinit(struct history *history)
{
    release_sums(history);
    thread_list_deinit(&history->threads);
    interner_deinit(&history->notes);
    window_free(history->window);
}

void history_reset(struct history *history)
{
    release_sums(history);
    start_sums(history);
    history->counts = (struct counts){0};
    history->reset_serial = history->serial;
    history->has_forgotten = false;
}

static bool is_full(const struct profile *sum)
{
    size_t entries = sum->stacks.count + sum->samples.count + sum->locks.count + interner_count(&sum->strings) +
                     interner_count(&sum->frames);
    return entries > MAX_SUM_ENTRIES || sum->threads.count > MAX_SUM_THREADS;
}

static void add_to_flamegraph(struct history *history, const struct segment *segment)
{
    struct profile *sum = &history->newer.profile;
    if (is_full(sum)) {
        history->has_forgotten |= history->older.profile.duration_ns > 0;
        profile_deinit(&history->older.profile);
        history->older = history->newer;
        profile_init(sum, false);
    }
    segment_add_to(segment, sum);
    sum->holds.count = sum->waiters.count = 0;
}

void history_add(struct history *history, const struct segment *segment)
{
    const struct profile *profile = &segment->profile;
    const struct view_options *view = &history->render->view;
    history->serial = segment->serial;
    history->end_ns = profile->start_ns + profile->duration_ns;
    struct counts *counts = &history->counts;
    counts->elapsed_ns += profile->duration_ns;
    counts->weight += profile_total_weight(profile);
    counts->lost_events += profile->lost_events;
    counts->incidents += incidents_count(profile, history->settings->locks.threshold_ns);
    for (int tally = 0; tally < TALLY_COUNT; tally++)
        counts->tallies[tally] += profile->tallies[tally];
    ARRAY_EACH(note, &profile->notes) {
        if (interner_count(&history->notes) < MAX_NOTES)
            interner_add_text(&history->notes, profile_string(profile, *note));
    }
    function_totals_add(&history->functions, profile);
    incident_log_add(&history->incidents, segment, history->window, history->shortest_ns, &history->functions, view);
    add_to_flamegraph(history, segment);
}

/* It takes whole segments, as a lock's totals cannot be split. */
static void sum_recent(const struct history *history, struct profile *recent, struct map *holding_ns)
{
    profile_init(recent, false);
    uint64_t serial = history->reset_serial;
    for (const struct segment *segment; (segment = window_next(history->window, serial, 0)); segment_release(segment)) {
        serial = segment->serial;
        uint64_t middle_ns = segment->profile.start_ns + segment->profile.duration_ns / 2;
        if (middle_ns + history->recent_ns < history->end_ns && serial != history->serial)
            continue;
        segment_add_to(segment, recent);
        thread_list_add_holding(holding_ns, &segment->profile);
    }
    recent->notes.count = 0;
    for (uint32_t id = 0; id < interner_count(&history->notes); id++)
        profile_add_note(recent, "%s", (const char *)interner_get(&history->notes, id));
}

void history_fill_board(struct history *history, const struct live_status *status, struct board *board)
{
    const struct recording_settings *settings = history->settings;
    /* With no segment to go by, as after a reset, the columns stay as they were. */
    enum mode mode = mode_weighs_bytes(recording_mode(settings)) ? recording_mode(settings) : board->recent.mode;
    pid_t pid = status->pid ?: board->status.pid;
    board_deinit(board);
    *board = (struct board){.status = *status, .serial = history->serial, .counts = history->counts};
    board->status.pid = pid;
    CLEANUP(map_deinit) struct map holding_ns = {0};
    sum_recent(history, &board->recent, &holding_ns);
    if (!board->recent.duration_ns)
        board->recent.mode = mode;
    function_table_init(&board->functions, &history->functions, &board->recent, history->render->view.has_full_paths);
    board->incidents = incident_log_copy(&history->incidents);
    struct thread_list earlier = history->threads;
    thread_list_init(&history->threads, &earlier, &board->recent, &holding_ns, status->pid);
    thread_list_deinit(&earlier);
    board->threads = thread_list_choose(&history->threads, &settings->sampling.thread_globs);
}

void board_deinit(struct board *board)
{
    profile_deinit(&board->recent);
    function_table_deinit(&board->functions);
    thread_list_deinit(&board->threads);
    incident_log_deinit(&board->incidents);
}

struct error *history_save(const struct history *history, enum sample_scope scope, const char *program, char **report)
{
    CLEANUP(profile_deinit) struct profile sum;
    profile_init(&sum, false);
    if (history->older.profile.duration_ns)
        segment_add_to(&history->older, &sum);
    segment_add_to(&history->newer, &sum);
    struct profile shown = profile_in_scope(&sum, scope);
    AUTO_FREE struct sample *samples = shown.samples.items;
    if (!shown.samples.count)
        return error_new("nothing to save: there are no samples yet");
    if (scope == SCOPE_RUNNING && mode_samples_all_time(shown.mode))
        shown.mode = MODE_CPU;

    CLEANUP(outputs_deinit) struct outputs outputs = {0};
    TRY(outputs_add_default(&outputs, program, NULL));
    const struct output *output = &outputs.list.items[0];
    struct render_job job = {&shown, output->format, history->render};
    TRY(output_file_write(output->file, render_job_write, &job));
    const char *path = output_file_path(output->file);
    *report = history->has_forgotten
                  ? must_format("saved %s, with only the last %.0f s", path, (double)sum.duration_ns / NS_PER_S)
                  : must_format("saved %s", path);
    return NULL;
}
