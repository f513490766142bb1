#include "cmd/watch/saver.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "cmd/session/rendering.h"
#include "cmd/session/summary.h"
#include "cmd/watch/culprits.h"

enum {
    LONGEST_TIE_MS = 1000 /* Beyond that, the clock was set back. */
};

struct writing {
    const struct save *save;
    struct save_folder folder;
    char *stem;
    struct render_options options;
    json_t *report; /* What --json prints. */
};

struct error *saver_prepare(const struct saver *saver)
{
    CLEANUP(save_folder_close) struct save_folder folder;
    TRY(save_folder_open(&folder, saver->settings->dir));
    return save_folder_check(&folder);
}

void saver_deinit(struct saver *saver)
{
    map_deinit(&saver->told_notes);
    save_history_deinit(&saver->history);
}

static json_t *trigger_json(const struct triggers *triggers)
{
    const struct trigger *worst = &triggers->worst;
    return json_pack("{s:o, s:o, s:i, s:i, s:I, s:f, s:b, s:I, s:I}", "name", json_of_text(worst->name), "thread",
                     json_of_text(worst->thread), "pid", worst->pid, "tid", worst->tid, "ts_ns",
                     (json_int_t)worst->ts_ns, "duration_ms", (double)worst->duration_ns / NS_PER_MS, "at_least",
                     worst->is_open, "count", (json_int_t)triggers->count, "in_pause",
                     (json_int_t)triggers->paused_count);
}

static json_t *begin_report(const struct save *save)
{
    const struct profile *profile = save->profile;
    json_t *report = json_pack("{s:s, s:o, s:[], s:[], s:o, s:I, s:I}", "cause", save_cause_name(save->cause),
                               "program", json_of_text(save->program), "outputs", "errors", "trigger",
                               save->triggers ? trigger_json(save->triggers) : json_null(), "ts_ns",
                               (json_int_t)profile->start_ns, "samples", llround(profile_total_weight(profile)));
    json_object_update_new(report, summary_json(profile));
    return report;
}

static char *describe_cause(const struct save *save)
{
    static const char *const causes[CAUSE_COUNT] = {[CAUSE_SIGNAL] = "SIGUSR2",
                                                    [CAUSE_EVERY] = "--every",
                                                    [CAUSE_EXIT] = "the target exited",
                                                    [CAUSE_END] = "watching has ended"};
    const struct triggers *triggers = save->triggers;
    if (!triggers)
        return must_strdup(causes[save->cause]);
    AUTO_FREE char *worst = trigger_describe(&triggers->worst);
    if (triggers->count == 1)
        return must_format("%s%s", worst, triggers->paused_count ? ", during the pause" : "");
    if (!triggers->paused_count)
        return must_format("%s, the worst of %zu", worst, triggers->count);
    return must_format("%s, the worst of %zu, %zu of them during the pause", worst, triggers->count,
                       triggers->paused_count);
}

static char *describe_contents(const struct profile *profile)
{
    const char *unit = profile_tally_unit(profile);
    AUTO_FREE char *samples = must_format(", %" PRIu64 " lost", profile->tallies[TALLY_LOST]);
    AUTO_FREE char *events = must_format(", %" PRIu64 " events lost", profile->lost_events);
    return must_format("%.1f s, %.0f %s%s%s", (double)profile->duration_ns / NS_PER_S, profile_total_weight(profile),
                       unit, profile->tallies[TALLY_LOST] ? samples : "", profile->lost_events ? events : "");
}

static void note_failure(struct writing *writing, struct error *error)
{
    json_array_append_new(json_object_get(writing->report, "errors"), json_of_text(error->message));
    message_error(error);
}

static void write_file(struct writing *writing, const struct format *format)
{
    struct render_job job = {writing->save->profile, format, &writing->options};
    AUTO_FREE char *path = NULL;
    struct error *error =
        save_folder_write(&writing->folder, writing->stem, format_ending(format), render_job_write, &job, &path);
    if (error)
        note_failure(writing, error);
    else
        json_array_append_new(json_object_get(writing->report, "outputs"), json_of_text(path));
}

static void write_culprits(struct writing *writing, const struct format *format)
{
    AUTO_FREE char *what =
        culprits_isolate(writing->save->profile, writing->save->triggers->settings, &writing->save->triggers->worst);
    const char *given = writing->options.title;
    AUTO_FREE char *title = given ? must_format("%s. %s", given, what) : must_strdup(what);
    writing->options.title = title;
    write_file(writing, format);
    writing->options.title = given;
}

static void write_files(struct writing *writing, const struct save_settings *settings)
{
    const struct format *of_culprits = NULL;
    ARRAY_EACH(format, &settings->formats) {
        if (writing->save->triggers && strcmp(format_name(*format), "flamegraph") == 0)
            of_culprits = *format;
        else
            write_file(writing, *format);
    }
    if (of_culprits)
        write_culprits(writing, of_culprits);
}

static struct error *apply_keep(struct saver *saver, const struct writing *writing)
{
    size_t keep = saver->settings->keep;
    if (keep == SIZE_MAX)
        return NULL;
    const json_t *paths = json_object_get(writing->report, "outputs");
    for (size_t i = 0; i < json_array_size(paths); i++)
        save_history_add(&saver->history, writing->save->cause, writing->stem,
                         json_string_value(json_array_get(paths, i)));
    return save_folder_prune(&writing->folder, &saver->history, writing->save->cause, keep);
}

/* The path is followed anew each time, as a cleaner may have taken the folder away. */
static void write_save(struct saver *saver, struct writing *writing)
{
    const struct save_settings *settings = saver->settings;
    struct error *error = save_folder_open(&writing->folder, settings->dir);
    if (error) {
        note_failure(writing, error);
        return;
    }
    if (writing->folder.is_new)
        message_print("%s had been removed, and was made again", settings->dir);
    write_files(writing, settings);
    message_error(apply_keep(saver, writing));
}

static void print_saved(const json_t *paths, const char *cause, const char *contents)
{
    AUTO_FREE char *list = NULL;
    for (size_t i = 0; i < json_array_size(paths); i++)
        must_append(&list, " %s", json_string_value(json_array_get(paths, i)));
    message_print("%s: saved %s:%s", cause, contents, list);
}

bool saver_save(struct saver *saver, const struct save *save)
{
    summary_explain_if_empty(save->profile, saver->sampling);
    message_new_notes(&saver->told_notes, save->profile);
    AUTO_FREE char *cause = describe_cause(save);
    AUTO_FREE char *contents = describe_contents(save->profile);
    /* Two saves in one millisecond must sort in their order too. */
    uint64_t wall_ms = clock_read_ns(CLOCK_REALTIME) / NS_PER_MS;
    bool is_tied = wall_ms <= saver->last_wall_ms && saver->last_wall_ms - wall_ms < LONGEST_TIE_MS;
    saver->last_wall_ms = is_tied ? saver->last_wall_ms + 1 : wall_ms;
    AUTO_FREE char *stem = save_stem(saver->last_wall_ms, save->program, save->cause);
    struct writing writing = {.save = save, .stem = stem, .options = *saver->render, .report = begin_report(save)};
    writing.options.view.by_process = save->profile->has_process_roots;
    write_save(saver, &writing);
    save_folder_close(&writing.folder);

    const json_t *paths = json_object_get(writing.report, "outputs");
    bool is_written = json_array_size(paths) > 0;
    saver->failure_count += json_array_size(json_object_get(writing.report, "errors")) > 0;
    if (!is_written)
        message_print("%s: nothing could be saved", cause);
    else if (!saver->messages.quiet)
        print_saved(paths, cause, contents);
    if (saver->messages.json)
        message_json_line(json_incref(writing.report));
    json_decref(writing.report);
    return is_written;
}
