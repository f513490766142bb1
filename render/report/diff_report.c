#include "render/report/diff_report.h"

#include <math.h>
#include <string.h>

#include "render/report/document.h"
#include "render/report/json_values.h"
#include "render/writers.h"

enum {
    DEFAULT_ROWS = 20
};

/* An amount on each side, and how it changed. */
struct figures {
    char old[24], new[24], change[24], percent[24];
};

static double percent_change(const double *amounts)
{
    return amounts[SIDE_OLD] > 0 ? 100 * diff_change(amounts) / amounts[SIDE_OLD] : INFINITY;
}

static struct figures figures_of(const double *amounts, int decimals)
{
    struct figures figures = {.percent = "-"};
    double change = diff_change(amounts), percent = percent_change(amounts);
    bool fits = fmax(amounts[SIDE_OLD], amounts[SIDE_NEW]) < 1e18;
    snprintf(figures.old, sizeof figures.old, fits ? "%.*f" : "%.*e", decimals, amounts[SIDE_OLD]);
    snprintf(figures.new, sizeof figures.new, fits ? "%.*f" : "%.*e", decimals, amounts[SIDE_NEW]);
    snprintf(figures.change, sizeof figures.change, change == 0 ? "%.*f" : fits ? "%+.*f" : "%+.*e", decimals, change);
    if (percent < 1e18)
        snprintf(figures.percent, sizeof figures.percent, change == 0 ? "%.1f%%" : "%+.1f%%", percent);
    return figures;
}

static int decimals_of(const struct diff *diff)
{
    double greater = fmax(diff->totals[SIDE_OLD], diff->totals[SIDE_NEW]);
    bool is_whole = strcmp(profile_unit(&diff->sums[SIDE_NEW]), "ms") != 0 &&
                    !ARRAY_ANY(row, &diff->rows,
                               row->self[SIDE_OLD] != floor(row->self[SIDE_OLD]) ||
                                   row->self[SIDE_NEW] != floor(row->self[SIDE_NEW]));
    return is_whole ? 0 : greater < 100 ? 3 : 1;
}

static char *describe_totals(const struct diff *diff)
{
    struct figures totals = figures_of(diff->totals, decimals_of(diff));
    AUTO_FREE char *percent = diff->totals[SIDE_OLD] > 0 ? must_format(" (%s)", totals.percent) : NULL;
    return must_format("%s → %s %s%s%s", totals.old, totals.new, profile_unit(&diff->sums[SIDE_NEW]), percent ?: "",
                       diff->is_normalized ? "; the table is in percent of each" : "");
}

static void add_row(struct table *table, const struct diff_row *row, int decimals)
{
    static const char *const tags[] = {
        [PRESENCE_NEW] = "new", [PRESENCE_GONE] = "gone", [PRESENCE_RENAMED] = "renamed from"};
    struct figures self = figures_of(row->self, decimals), total = figures_of(row->total, decimals);
    struct cell *cells = table_add_row(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s", self.old, self.new, self.change,
                                       self.percent, total.old, total.new, total.change, total.percent, row->name);
    cells[table->column_count - 1].tag = tags[row->presence];
    cells[table->column_count - 1].tag_name = row->old_name;
}

static void write_changes(struct document *document, const struct diff_report *report)
{
    struct column columns[] = {
        {"SELF OLD", .title = "Self, old"},
        {"NEW", .title = "New"},
        {"CHANGE", .title = "Change"},
        {.heading = "%"},
        {"TOTAL OLD", .title = "Total, old", .gap = 3},
        {"NEW", .title = "New"},
        {"CHANGE", .title = "Change"},
        {.heading = "%"},
        {"FUNCTION", .title = "Function", .gap = 3, .has_words = true},
    };
    struct table table = TABLE_OF(columns);
    const struct diff *diff = report->diff;
    int decimals = diff->is_normalized ? 2 : decimals_of(diff);
    size_t count = 0;
    ARRAY_EACH(row, &diff->rows) {
        bool has_changed =
            row->presence != PRESENCE_BOTH || diff_change(row->self) != 0 || diff_change(row->total) != 0;
        if (has_changed && count++ < (report->limit ?: DEFAULT_ROWS))
            add_row(&table, row, decimals);
    }
    document_limited_table(document, &table, count);
    if (!count) {
        document_section(document);
        document_line(document, "No function changed.");
    }
    document_section(document);
    ARRAY_EACH(note, &diff->sums[SIDE_NEW].notes) {
        document_add(document, BLOCK_MARKUP, "%s", profile_string(&diff->sums[SIDE_NEW], *note));
    }
    document_add(document, BLOCK_MARKUP, "A diff cannot tell a change from noise. For a verdict, use `perfspy check`.");
}

struct error *diff_write_text(const struct diff_report *report, FILE *stream)
{
    struct document *document = TEXT_DOCUMENT(stream);
    AUTO_FREE char *totals = describe_totals(report->diff);
    document_add(document, BLOCK_HEADING, "%s → %s: %s", report->names[SIDE_OLD], report->names[SIDE_NEW], totals);
    write_changes(document, report);
    return NULL;
}

struct error *diff_write_markdown(const struct diff_report *report, FILE *stream)
{
    struct document *document = MARKDOWN_DOCUMENT(stream);
    AUTO_FREE char *totals = describe_totals(report->diff);
    document_add(document, BLOCK_HEADING, "%s → %s", report->names[SIDE_OLD], report->names[SIDE_NEW]);
    document_line(document, "%s", totals);
    write_changes(document, report);
    return NULL;
}

struct error *diff_write_flamegraph(const struct diff_report *report, FILE *stream)
{
    const struct diff *diff = report->diff;
    diff_flamegraph_write(&diff->sums[SIDE_OLD], &diff->sums[SIDE_NEW], diff_old_scale(diff), report->options, stream);
    return NULL;
}

static json_t *amounts_json(const double *amounts)
{
    return JSON_OBJECT_OF({"old", json_of_real(amounts[SIDE_OLD])}, {"new", json_of_real(amounts[SIDE_NEW])},
                          {"change", json_of_real(diff_change(amounts))},
                          {"change_pct", json_of_real(percent_change(amounts))});
}

static json_t *row_json(const struct diff_row *row)
{
    static const char *const statuses[] = {
        [PRESENCE_BOTH] = "both", [PRESENCE_NEW] = "new", [PRESENCE_GONE] = "gone", [PRESENCE_RENAMED] = "renamed"};
    return JSON_OBJECT_OF({"name", json_of_text(row->name)}, {"old_name", json_of_text(row->old_name)},
                          {"status", json_string(statuses[row->presence])}, {"self", amounts_json(row->self)},
                          {"total", amounts_json(row->total)});
}

static void write_value(FILE *stream, const char *before, json_t *value)
{
    fputs(before, stream);
    json_write_value(stream, value, 0);
}

/* Row by row, as a million of them would take gigabytes as one tree. */
struct error *diff_write_json(const struct diff_report *report, FILE *stream)
{
    const struct diff *diff = report->diff;
    write_value(stream, "{\n  \"old\": ", json_of_text(report->names[SIDE_OLD]));
    write_value(stream, ",\n  \"new\": ", json_of_text(report->names[SIDE_NEW]));
    write_value(stream, ",\n  \"unit\": ", json_of_text(profile_unit(&diff->sums[SIDE_NEW])));
    write_value(stream, ",\n  \"total\": ", amounts_json(diff->totals));
    write_value(stream, ",\n  \"normalized\": ", json_boolean(diff->is_normalized));
    fputs(",\n  \"functions\": [", stream);
    for (size_t i = 0; i < diff->rows.count && i < (report->limit ?: SIZE_MAX); i++)
        write_value(stream, i ? ",\n    " : "\n    ", row_json(&diff->rows.items[i]));
    write_value(stream, "\n  ],\n  \"notes\": ", json_of_notes(&diff->sums[SIDE_NEW]));
    fputs("\n}\n", stream);
    return NULL;
}
