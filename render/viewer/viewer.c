/* Writes the viewer: one page with its style, its data and its script. C names things and follows chains, and the
 * script only adds up, so that the figures are those of `report`. */
#include "base/clock.h"
#include "base/memory.h"
#include "render/report/diff_report.h"
#include "render/report/profile_report.h"
#include "render/viewer/events.h"
#include "render/viewer/samples.h"
#include "render/writers.h"
#include "render/xml.h"

#define POLICY "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"

extern const char viewer_script[], viewer_style[];

static const char *title_of(const struct profile *profile, const struct render_options *options)
{
    const char *title = options->title ?: profile_string(profile, profile->title ?: profile->command);
    return *title ? title : "Profile";
}

static json_t *tallies_json(const struct profile *profile)
{
    return JSON_OBJECT_OF({"unit", json_string(profile_tally_unit(profile))},
                          {"lost", json_of_count(profile->tallies[TALLY_LOST])},
                          {"truncated", json_of_count(profile->tallies[TALLY_TRUNCATED])},
                          {"guessed", json_of_count(profile->tallies[TALLY_GUESSED])},
                          {"unnamed", json_of_count(profile->tallies[TALLY_UNNAMED])},
                          {"lostEvents", json_of_count(profile->lost_events)});
}

static const char *usual_group(const struct profile *profile, const struct view_options *view)
{
    if (view->by_thread || view_merges_programs(profile, view))
        return view->by_thread ? "thread" : "program";
    return view->by_process || view->splits_programs || profile->has_process_roots ? "process" : "none";
}

/* As Facts in script/data/recording.ts. */
static json_t *facts_json(const struct code *code, const struct render_options *options)
{
    const struct profile *profile = code->profile;
    bool watches_locks = profile->holds.count || ARRAY_ANY(lock, &profile->locks, lock->is_watched);
    bool has_waiting = (!mode_counts_cpu_time(profile->mode) && !mode_weighs_bytes(profile->mode)) ||
                       profile->lock_role != LOCK_ROLE_ANY;
    return JSON_OBJECT_OF(
        {"title", json_of_text(title_of(profile, options))}, {"command", json_of_string(profile, profile->command)},
        {"host", json_of_string(profile, profile->host)}, {"backend", json_of_string(profile, profile->backend)},
        {"quantity", json_of_text(profile_report_quantity(profile))}, {"rateHz", json_of_count(profile->rate_hz)},
        {"unit", json_of_string(profile, profile->unit)}, {"nsPerWeight", json_of_real(profile->ns_per_weight)},
        {"durationNs", json_of_real((double)profile->duration_ns)},
        {"startMs", json_of_count(profile->wall_start_ns / NS_PER_MS)},
        {"hasTimeline", json_boolean(profile->has_timeline)}, {"hasWaiting", json_boolean(has_waiting)},
        {"isOfHeap", json_boolean(mode_is_of_heap(profile->mode))},
        {"samplesAllTime", json_boolean(mode_samples_all_time(profile->mode))},
        {"hasWakes", json_boolean(profile->has_wakes)}, {"watchesLocks", json_boolean(watches_locks)},
        {"tallies", tallies_json(profile)}, {"notes", json_of_notes(profile)},
        {"sourceFiles", options->source_folder ? json_of_count(code->source->found_count) : json_null()},
        {"group", json_string(usual_group(profile, &options->view))}, {"reverse", json_boolean(options->view.reverse)});
}

static struct error *write_page(struct pack *pack, const char *title, bool is_live, FILE *stream)
{
    fprintf(stream,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"" POLICY "%s\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<link rel=\"icon\" href=\"data:,\">\n<title>",
            is_live ? "; connect-src 'self'" : "");
    xml_write_text(stream, title);
    fprintf(stream,
            " - perfspy</title>\n<style>\n%s</style>\n</head>\n<body%s>\n"
            "<noscript>This profile needs JavaScript. One that is written as .svg does not.</noscript>\n"
            "<script id=\"data\" type=\"text/plain\">",
            viewer_style, is_live ? " data-live" : "");
    TRY(pack_write(pack, stream));
    fprintf(stream, "</script>\n<script>\n%s</script>\n</body>\n</html>\n", viewer_script);
    return NULL;
}

/* Takes over `diff`, which is JSON's null unless there is an overlay. */
static struct error *write_viewer(const struct profile *profile, const struct overlay *overlay, json_t *diff,
                                  const struct render_options *options, FILE *stream)
{
    CLEANUP(pack_deinit) struct pack pack;
    pack_init(&pack);
    json_object_set_new(pack.facts, "diff", diff);
    CLEANUP(source_text_deinit) struct source_text source;
    /* The folder was there at the start. A recording must not be lost because it has gone: the page will say so. */
    error_free(source_text_read(&source, profile, options->source_folder));
    CLEANUP(code_deinit) struct code code = {.pack = &pack, .profile = profile, .source = &source, .overlay = overlay};
    code_begin(&code, options->view.has_full_paths);
    json_object_update_new(pack.facts, facts_json(&code, options));
    samples_pack(&code);
    events_pack(&code);
    return write_page(&pack, title_of(profile, options), options->is_live, stream);
}

struct error *viewer_write(const struct profile *profile, const struct render_options *options, FILE *stream)
{
    return write_viewer(profile, NULL, json_null(), options, stream);
}

struct error *diff_write_viewer(const struct diff_report *report, FILE *stream)
{
    const struct diff *diff = report->diff;
    CLEANUP(overlay_deinit) struct overlay overlay;
    overlay_init(&overlay, &diff->sums[SIDE_OLD], &diff->sums[SIDE_NEW], diff_old_scale(diff));
    json_t *facts = JSON_OBJECT_OF({"oldScale", json_of_real(diff_old_scale(diff))});
    return write_viewer(&overlay.profile, &overlay, facts, report->options, stream);
}
