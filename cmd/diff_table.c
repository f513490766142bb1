/* A diff as a table, for a terminal or in Markdown. */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "cmd/diff_writers.h"
#include "render/markdown.h"

enum {
    DEFAULT_ROWS = 20
};

enum column {
    COLUMN_OLD,
    COLUMN_NEW,
    COLUMN_CHANGE,
    COLUMN_PERCENT,
    COLUMNS_PER_AMOUNT,
    COLUMN_COUNT = 2 * COLUMNS_PER_AMOUNT /* Self, and then total. */
};

struct cells {
    char texts[COLUMN_COUNT][24];
};

struct table {
    ARRAY(struct diff_row) rows;
    size_t left_out;
    int decimals;
};

static const struct cells headings = {{"SELF OLD", "NEW", "CHANGE", "%", "TOTAL OLD", "NEW", "CHANGE", "%"}};

static void fill_cells(char (*texts)[sizeof headings.texts[0]], const double *amounts, int decimals)
{
    double change = diff_change(amounts), percent = amounts[SIDE_OLD] > 0 ? 100 * change / amounts[SIDE_OLD] : INFINITY;
    bool fits = fmax(amounts[SIDE_OLD], amounts[SIDE_NEW]) < 1e18;
    snprintf(texts[COLUMN_OLD], sizeof *texts, fits ? "%.*f" : "%.*e", decimals, amounts[SIDE_OLD]);
    snprintf(texts[COLUMN_NEW], sizeof *texts, fits ? "%.*f" : "%.*e", decimals, amounts[SIDE_NEW]);
    snprintf(texts[COLUMN_CHANGE], sizeof *texts, change == 0 ? "%.*f" : fits ? "%+.*f" : "%+.*e", decimals, change);
    if (percent < 1e18)
        snprintf(texts[COLUMN_PERCENT], sizeof *texts, change == 0 ? "%.1f%%" : "%+.1f%%", percent);
    else
        snprintf(texts[COLUMN_PERCENT], sizeof *texts, "-");
}

static struct cells cells_of(const struct table *table, const struct diff_row *row)
{
    struct cells cells;
    fill_cells(cells.texts, row->self, table->decimals);
    fill_cells(cells.texts + COLUMNS_PER_AMOUNT, row->total, table->decimals);
    return cells;
}

static int decimals_of(const struct diff *diff)
{
    double greater = fmax(diff->totals[SIDE_OLD], diff->totals[SIDE_NEW]);
    bool is_whole = strcmp(diff_total_unit(diff), "ms") != 0;
    ARRAY_EACH(row, &diff->rows) {
        is_whole &=
            row->self[SIDE_OLD] == floor(row->self[SIDE_OLD]) && row->self[SIDE_NEW] == floor(row->self[SIDE_NEW]);
    }
    return is_whole ? 0 : greater < 100 ? 3 : 1;
}

static struct table table_of(const struct diff_result *result)
{
    const struct diff *diff = result->diff;
    struct table table = {.decimals = diff->is_normalized ? 2 : decimals_of(diff)};
    ARRAY_EACH(row, &diff->rows) {
        if (row->presence == PRESENCE_BOTH && diff_change(row->self) == 0 && diff_change(row->total) == 0)
            continue;
        if (table.rows.count < (result->settings->report.limit ?: DEFAULT_ROWS))
            ARRAY_PUSH(&table.rows, *row);
        else
            table.left_out++;
    }
    return table;
}

static void table_deinit(struct table *table)
{
    free(table->rows.items);
}

static char *describe_totals(const struct diff *diff)
{
    struct cells cells;
    fill_cells(cells.texts, diff->totals, decimals_of(diff));
    AUTO_FREE char *percent = diff->totals[SIDE_OLD] > 0 ? must_format(" (%s)", cells.texts[COLUMN_PERCENT]) : NULL;
    return must_format("%s → %s %s%s%s", cells.texts[COLUMN_OLD], cells.texts[COLUMN_NEW], diff_total_unit(diff),
                       percent ?: "", diff->is_normalized ? "; the table is in percent of each" : "");
}

static const char *mark_of(const struct diff_row *row)
{
    static const char *const marks[] = {[PRESENCE_BOTH] = "",
                                        [PRESENCE_NEW] = " [new]",
                                        [PRESENCE_GONE] = " [gone]",
                                        [PRESENCE_RENAMED] = " [renamed from "};
    return marks[row->presence];
}

/* Each starts with `gap`. They are perfspy's own words, and need no escaping. */
static void write_remarks(const struct diff *diff, const struct table *table, const char *gap, FILE *stream)
{
    if (table->left_out)
        fprintf(stream, "%s... %zu more; --limit shows them\n", gap, table->left_out);
    if (!table->rows.count)
        fprintf(stream, "%sNo function changed.\n", gap);
    if (!*gap)
        fputc('\n', stream);
    ARRAY_EACH(note, &diff->sums[SIDE_NEW].notes) {
        fprintf(stream, "%s%s\n", gap, profile_string(&diff->sums[SIDE_NEW], *note));
    }
    fprintf(stream, "%sA diff cannot tell a change from noise. For a verdict, use `perfspy check`.\n", gap);
}

static void write_padded(const struct cells *cells, const int *widths, FILE *stream)
{
    for (int i = 0; i < COLUMN_COUNT; i++)
        fprintf(stream, "%*s%s", widths[i], cells->texts[i], i % COLUMNS_PER_AMOUNT == COLUMN_PERCENT ? "   " : "  ");
}

void diff_write_text(const struct diff_result *result, FILE *stream)
{
    CLEANUP(table_deinit) struct table table = table_of(result);
    AUTO_FREE char *totals = describe_totals(result->diff);
    message_line(stream, "%s → %s: %s", result->names[SIDE_OLD], result->names[SIDE_NEW], totals);
    fputc('\n', stream);

    int widths[COLUMN_COUNT] = {0};
    for (size_t row = 0; row <= table.rows.count; row++) {
        struct cells cells = row ? cells_of(&table, &table.rows.items[row - 1]) : headings;
        for (int i = 0; i < COLUMN_COUNT; i++)
            widths[i] = MAX(widths[i], (int)strlen(cells.texts[i]));
    }
    if (table.rows.count) {
        write_padded(&headings, widths, stream);
        fputs("FUNCTION\n", stream);
    }
    ARRAY_EACH(row, &table.rows) {
        struct cells cells = cells_of(&table, row);
        write_padded(&cells, widths, stream);
        message_line(stream, "%s%s%s%s", row->name, mark_of(row), row->old_name ?: "", row->old_name ? "]" : "");
    }
    write_remarks(result->diff, &table, "", stream);
}

void diff_write_markdown(const struct diff_result *result, FILE *stream)
{
    CLEANUP(table_deinit) struct table table = table_of(result);
    AUTO_FREE char *totals = describe_totals(result->diff);
    fputs("### ", stream);
    markdown_write_text(stream, result->names[SIDE_OLD]);
    fputs(" → ", stream);
    markdown_write_text(stream, result->names[SIDE_NEW]);
    fputs("\n\n", stream);
    markdown_write_text(stream, totals);
    fputc('\n', stream);
    if (table.rows.count)
        fputs("\n| Function | Self, old | New | Change | % | Total, old | New | Change | % |\n"
              "|---|--:|--:|--:|--:|--:|--:|--:|--:|\n",
              stream);
    ARRAY_EACH(row, &table.rows) {
        fputs("| ", stream);
        markdown_write_text(stream, row->name);
        fputs(mark_of(row), stream);
        if (row->old_name) {
            markdown_write_text(stream, row->old_name);
            fputc(']', stream);
        }
        struct cells cells = cells_of(&table, row);
        for (int i = 0; i < COLUMN_COUNT; i++)
            fprintf(stream, " | %s", cells.texts[i]);
        fputs(" |\n", stream);
    }
    write_remarks(result->diff, &table, "\n", stream);
}
