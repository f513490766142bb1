#include "render/report/profile_report.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/files.h"
#include "profile/analysis/groups.h"
#include "profile/analysis/hot_lines.h"
#include "profile/analysis/reasons.h"
#include "render/number.h"
#include "render/report/events_report.h"
#include "render/report/locks_report.h"

/* The two columns for a weight: its share of the whole, and its amount. */
#define WEIGHT_COLUMNS(heading, unit) \
    {heading, .width = 7}, \
    { \
        unit, .width = 11 \
    }

/* The text of those columns. */
struct cells {
    char text[64];
};

static struct cells cells_of(const struct profile_report *report, double weight)
{
    struct cells cells;
    double percent = 100 * weight / report->stats->total, ns_per_weight = report->profile->ns_per_weight;
    double amount = ns_per_weight > 0 ? weight * ns_per_weight / NS_PER_MS : weight;
    int decimals = ns_per_weight > 0 ? 1 : amount == floor(amount) ? 0 : 3;
    snprintf(cells.text, sizeof cells.text, amount < 1e20 ? "%.1f%%\t%.*f" : "%.1f%%\t%.*e", percent, decimals, amount);
    return cells;
}

static void add_weight(struct table *table, const struct profile_report *report, double weight)
{
    struct cells cells = cells_of(report, weight);
    char *amount = cells.text;
    table_add_cell(table, strsep(&amount, "\t"));
    table_add_cell(table, amount);
}

static char *unit_heading(const struct profile *profile)
{
    return must_format("%.32s", profile_counts_time(profile) ? "ms" : profile_unit(profile));
}

const char *profile_report_quantity(const struct profile *profile)
{
    if (mode_weighs_bytes(profile->mode))
        return mode_traits(profile->mode)->quantity;
    if (profile->lock_role == LOCK_ROLE_HOLDER)
        return ARRAY_ANY(sample, &profile->samples, sample->lock != profile->samples.items[0].lock)
                   ? "holding locks, added up over the locks"
                   : "holding a lock";
    if (profile->lock_role == LOCK_ROLE_WAITER)
        return "waiting for a lock";
    /* An imported file does not say what kind of time it counts. */
    if (profile->backend == STRING_EMPTY)
        return NULL;
    return stats_have_unsampled_time(profile) ? "the spans' time" : mode_traits(profile->mode)->quantity;
}

static void write_doubts(struct document *document, const struct profile *profile)
{
    static const char *const words[TALLY_COUNT] = {
        [TALLY_LOST] = "lost", [TALLY_TRUNCATED] = "truncated", [TALLY_GUESSED] = "guessed"};
    AUTO_FREE char *list = NULL;
    for (int tally = 0; tally < TALLY_COUNT; tally++) {
        if (words[tally] && profile->tallies[tally])
            must_append(&list, "%s%" PRIu64 " %s", list ? ", " : "", profile->tallies[tally], words[tally]);
    }
    if (list)
        document_line(document, "Of the whole recording: %s.%s", list,
                      profile->tallies[TALLY_LOST] ? " Shares are of what was not lost." : "");
}

/* What the total weight stands for, or NULL. */
static char *describe_total(const struct profile *profile, double total)
{
    AUTO_FREE char *amount = mode_weighs_bytes(profile->mode) ? number_spell_bytes(total)
                             : profile->ns_per_weight > 0
                                 ? must_format("%.1f ms", total * profile->ns_per_weight / NS_PER_MS)
                                 : NULL;
    const char *quantity = profile_report_quantity(profile);
    return amount ? must_format(": %s%s%s", amount, quantity ? " of " : "", quantity ?: "") : NULL;
}

static void write_overview(struct document *document, const struct profile_report *report)
{
    const struct profile *profile = report->profile;
    if (profile->title != STRING_EMPTY)
        document_line(document, "%s", profile_string(profile, profile->title));
    if (profile->command != STRING_EMPTY)
        document_line(document, "%s", profile_string(profile, profile->command));
    double total = report->stats->total;
    AUTO_FREE char *duration =
        profile->duration_ns ? must_format(" in %.2f s", (double)profile->duration_ns / NS_PER_S) : NULL;
    AUTO_FREE char *meaning = describe_total(profile, total);
    document_line(document, "%s %s%s%s", number_of_weight(total).text, profile_unit(profile), duration ?: "",
                  meaning ?: "");
    write_doubts(document, profile);
}

/* For callers and callees, a self weight means nothing, and an empty list is worth showing. */
static void write_functions(struct document *document, const struct profile_report *report, const char *heading,
                            const struct function_total *functions, size_t count, bool are_calls)
{
    AUTO_FREE char *unit = unit_heading(report->profile);
    struct column columns[] = {
        WEIGHT_COLUMNS("SELF", unit), WEIGHT_COLUMNS("TOTAL", unit), {heading, .has_words = true}};
    size_t skipped = are_calls ? 2 : 0;
    struct table table = {.columns = columns + skipped, .column_count = COUNT_OF(columns) - skipped};
    for (size_t i = 0; i < MIN(count, report->limit); i++)
        table_add_row(&table, "%s%s%s\t%s", are_calls ? "" : cells_of(report, functions[i].self).text,
                      are_calls ? "" : "\t", cells_of(report, functions[i].total).text, functions[i].name);
    if (are_calls && !count)
        table_add_row(&table, "-\t-\t(none)");
    document_limited_table(document, &table, count);
}

static void write_hot_functions(struct document *document, const struct profile_report *report)
{
    const function_list *functions = &report->stats->functions;
    AUTO_FREE function_list by_total = {0};
    ARRAY_APPEND(&by_total, functions);
    size_t leaves = ARRAY_SUM(size_t, function, functions, function->self > 0);
    function_list_sort_by_total(&by_total);
    write_functions(document, report, "FUNCTION, by self", functions->items, leaves, false);
    write_functions(document, report, "FUNCTION, by total", by_total.items, by_total.count, false);
}

static void write_lines(struct document *document, const struct profile_report *report)
{
    AUTO_FREE char *unit = unit_heading(report->profile);
    bool has_text = report->source->found_count;
    struct column columns[] = {WEIGHT_COLUMNS("SELF", unit),
                               WEIGHT_COLUMNS("TOTAL", unit),
                               {"LINE", .has_words = true},
                               {"SOURCE", .has_words = true}};
    struct table table = {.columns = columns, .column_count = COUNT_OF(columns) - !has_text};
    CLEANUP(hot_lines_deinit) hot_line_list lines = hot_lines_find(report->stats, report->subject->id);
    for (size_t i = 0; i < MIN(lines.count, report->limit); i++) {
        const struct hot_line *line = &lines.items[i];
        const char *file = report->view.has_full_paths ? line->file : path_basename(line->file);
        AUTO_FREE char *place = line->line ? must_format("%s:%u", file, line->line) : must_strdup(FRAME_NAME_UNKNOWN);
        add_weight(&table, report, line->self);
        add_weight(&table, report, line->total);
        table_add_cell(&table, place);
        const char *text = source_text_line(report->source, line->file, line->line) ?: "";
        if (has_text)
            table_add_cell(&table, text + strspn(text, " "));
    }
    document_limited_table(document, &table, lines.count);
    if (!lines.count) {
        document_section(document);
        document_line(document, "Its lines are not known: the profile has none for it.");
    }
}

static void write_subject(struct document *document, const struct profile_report *report)
{
    AUTO_FREE function_list callers = stats_callers(report->stats, report->subject->id);
    AUTO_FREE function_list callees = stats_callees(report->stats, report->subject->id);
    write_functions(document, report, "FUNCTION", report->subject, 1, false);
    write_functions(document, report, "CALLER", callers.items, callers.count, true);
    write_functions(document, report, "CALLEE", callees.items, callees.count, true);
    write_lines(document, report);
}

static void write_waiting(struct document *document, const struct profile_report *report)
{
    AUTO_FREE char *unit = unit_heading(report->profile);
    struct column columns[] = {WEIGHT_COLUMNS("TOTAL", unit), {"WAITING FOR", .has_words = true}};
    struct table table = TABLE_OF(columns);
    CLEANUP(reasons_deinit) struct reasons reasons = {.profile = report->profile};
    reasons_rank(&reasons);
    for (size_t i = 0; i < MIN(reasons.list.count, report->limit); i++)
        table_add_row(&table, "%s\t%s", cells_of(report, reasons.list.items[i].weight).text,
                      reasons.list.items[i].name);
    document_limited_table(document, &table, reasons.list.count);
}

static void write_threads(struct document *document, const struct profile_report *report)
{
    const struct profile *profile = report->profile;
    const struct mode_traits *mode = mode_traits(profile->mode);
    bool counts_all_time = mode->has_running && mode->has_off_cpu && !mode->weighs_bytes;
    AUTO_FREE char *unit = unit_heading(profile);
    struct column columns[] = {WEIGHT_COLUMNS("TOTAL", unit),
                               {"RUNNING", .width = 8, .is_hidden = !counts_all_time},
                               {"TID", .width = 8},
                               {"THREAD", .has_words = true}};
    struct table table = TABLE_OF(columns);
    AUTO_FREE thread_total_list threads = stats_threads(profile);
    for (size_t i = 0; i < MIN(threads.count, report->limit); i++) {
        const struct thread_total *row = &threads.items[i];
        const struct thread *thread = row->thread;
        AUTO_FREE char *pid = report->view.by_process ? must_format(" (pid %d)", thread->pid) : NULL;
        table_add_row(&table, "%s\t%.1f%%\t%d\t%s%s", cells_of(report, row->total).text,
                      100 * row->running / row->total, thread->tid,
                      thread->name == STRING_EMPTY ? FRAME_NAME_UNKNOWN : profile_string(profile, thread->name),
                      pid ?: "");
    }
    document_limited_table(document, &table, threads.count);
}

/* One group alone would only repeat the overview. */
static void write_groups(struct document *document, const struct profile_report *report, enum grouping grouping)
{
    AUTO_FREE group_total_list groups = groups_rank(report->profile, grouping);
    if (groups.count < 2)
        return;
    AUTO_FREE char *unit = unit_heading(report->profile);
    struct column columns[] = {WEIGHT_COLUMNS("TOTAL", unit),
                               {"PROCESSES", .width = 10},
                               {grouping == GROUP_BY_PROGRAM ? "PROGRAM" : "CGROUP", .has_words = true}};
    struct table table = TABLE_OF(columns);
    for (size_t i = 0; i < MIN(groups.count, report->limit); i++) {
        const struct group_total *row = &groups.items[i];
        table_add_row(&table, "%s\t%zu\t%s", cells_of(report, row->total).text, row->process_count, row->name);
    }
    document_limited_table(document, &table, groups.count);
}

void profile_report_write(struct document *document, const struct profile_report *report)
{
    write_overview(document, report);
    if (report->subject) {
        write_subject(document, report);
        return;
    }
    if (view_merges_programs(report->profile, &report->view))
        write_groups(document, report, GROUP_BY_PROGRAM);
    write_groups(document, report, GROUP_BY_CGROUP);
    write_hot_functions(document, report);
    write_threads(document, report);
    write_waiting(document, report);
    events_write(document, report->profile, report->limit);
    if (report->profile->locks.count <= LOCK_NONE + 1)
        return;
    document_section(document);
    if (report->is_filtered)
        document_line(document, "HELD and WAITING are of all threads and stacks, whatever the filters.");
    locks_write_totals(document, report->profile, &report->view);
}

static json_t *weight_json(double weight)
{
    return weight == floor(weight) && fabs(weight) < 0x1p63 ? json_integer((json_int_t)weight) : json_of_real(weight);
}

/* The time that a weight stands for, if it does. */
static json_t *ms_json(const struct profile *profile, double weight)
{
    return profile_counts_time(profile) ? json_of_real(weight * profile->ns_per_weight / NS_PER_MS) : json_null();
}

static json_t *function_json(const struct profile *profile, const struct function_total *function, bool has_self)
{
    return JSON_OBJECT_OF({"name", json_string(function->name)},
                          {"self_ms", has_self ? ms_json(profile, function->self) : NULL},
                          {"self", has_self ? weight_json(function->self) : NULL},
                          {"total_ms", ms_json(profile, function->total)}, {"total", weight_json(function->total)});
}

static json_t *functions_json(const struct profile_report *report, const function_list *functions, bool has_self)
{
    return JSON_ARRAY_OF(function, functions, report->limit, function_json(report->profile, function, has_self));
}

static json_t *line_json(const struct profile_report *report, const struct hot_line *line)
{
    const struct profile *profile = report->profile;
    return JSON_OBJECT_OF({"file", json_of_text(*line->file ? line->file : NULL)},
                          {"line", json_of_optional_count(line->line)},
                          {"text", json_of_text(source_text_line(report->source, line->file, line->line))},
                          {"self_ms", ms_json(profile, line->self)}, {"self", weight_json(line->self)},
                          {"total_ms", ms_json(profile, line->total)}, {"total", weight_json(line->total)});
}

static json_t *reason_json(const struct profile *profile, const struct reason *reason)
{
    return JSON_OBJECT_OF({"reason", json_of_text(reason->name)}, {"total_ms", ms_json(profile, reason->weight)},
                          {"total", weight_json(reason->weight)});
}

static json_t *waiting_json(const struct profile_report *report)
{
    CLEANUP(reasons_deinit) struct reasons reasons = {.profile = report->profile};
    reasons_rank(&reasons);
    return JSON_ARRAY_OF(reason, &reasons.list, report->limit, reason_json(report->profile, reason));
}

static json_t *subject_json(const struct profile_report *report)
{
    AUTO_FREE function_list callers = stats_callers(report->stats, report->subject->id);
    AUTO_FREE function_list callees = stats_callees(report->stats, report->subject->id);
    json_t *result = function_json(report->profile, report->subject, true);
    json_object_set_new(result, "callers", functions_json(report, &callers, false));
    json_object_set_new(result, "callees", functions_json(report, &callees, false));
    CLEANUP(hot_lines_deinit) hot_line_list lines = hot_lines_find(report->stats, report->subject->id);
    json_object_set_new(result, "lines", JSON_ARRAY_OF(line, &lines, report->limit, line_json(report, line)));
    return result;
}

static json_t *thread_json(const struct profile *profile, const struct thread_total *row)
{
    return JSON_OBJECT_OF({"pid", json_integer(row->thread->pid)}, {"tid", json_integer(row->thread->tid)},
                          {"name", json_of_string(profile, row->thread->name)},
                          {"total_ms", ms_json(profile, row->total)}, {"total", weight_json(row->total)},
                          {"running_ms", ms_json(profile, row->running)}, {"running", weight_json(row->running)});
}

static json_t *groups_json(const struct profile_report *report, enum grouping grouping)
{
    AUTO_FREE group_total_list groups = groups_rank(report->profile, grouping);
    return JSON_ARRAY_OF(
        row, &groups, report->limit,
        JSON_OBJECT_OF({"name", json_of_text(row->name)}, {"processes", json_of_count(row->process_count)},
                       {"total_ms", ms_json(report->profile, row->total)}, {"total", weight_json(row->total)}));
}

json_t *profile_report_json(const struct profile_report *report)
{
    const struct profile *profile = report->profile;
    double total = report->stats->total;
    AUTO_FREE thread_total_list threads = stats_threads(profile);
    json_t *result = JSON_OBJECT_OF(
        {"command", json_of_string(profile, profile->command)},
        {"title", json_of_optional_string(profile, profile->title)}, {"mode", json_string(mode_name(profile->mode))},
        {"rate_hz", json_of_optional_count(profile->rate_hz)},
        {"duration_s", profile->duration_ns ? json_real((double)profile->duration_ns / NS_PER_S) : json_null()},
        {"samples", strcmp(profile_unit(profile), "samples") == 0 ? weight_json(total) : json_null()},
        {"lost", json_of_count(profile->tallies[TALLY_LOST])}, {"unit", json_of_string(profile, profile->unit)},
        {"total_ms", ms_json(profile, total)}, {"total", weight_json(total)},
        {"function", report->subject ? subject_json(report) : NULL},
        {"functions", functions_json(report, &report->stats->functions, true)});
    json_object_update_new(result, events_json(profile, report->limit));
    json_object_set_new(result, "threads", JSON_ARRAY_OF(row, &threads, report->limit, thread_json(profile, row)));
    if (view_merges_programs(profile, &report->view)) {
        json_object_set_new(result, "programs", groups_json(report, GROUP_BY_PROGRAM));
        json_object_set_new(result, "cgroups", groups_json(report, GROUP_BY_CGROUP));
    }
    json_object_set_new(result, "waiting", waiting_json(report));
    json_object_set_new(result, "locks", locks_json(profile));
    json_object_set_new(result, "culprits", locks_culprits_json(profile, &report->view));
    json_object_set_new(result, "notes", json_of_notes(profile));
    return result;
}
