/* A check's result for a terminal or a CI log. */
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "cmd/check/check_wording.h"
#include "cmd/check/check_writers.h"
#include "cmd/cli/messages.h"

#define ROW_FORMAT "%9s  %*s  %9s  %9s  %10s  %-9s  %s"
#define INTERVAL_HEADING "95% INTERVAL"

/* Frees the text. */
static void write_line(FILE *stream, const char *indent, char *text)
{
    message_line(stream, "%s%s", indent, text);
    free(text);
}

void check_write_verdict(const struct check_result *result, FILE *stream)
{
    fprintf(stream, "%s: ", check_verdict_label(result->verdict));
    write_line(stream, "", check_headline(result));
    if (result->comparison) {
        ARRAY_EACH(change, &result->comparison->changes) {
            if (change->finding == FINDING_SLOWER)
                write_line(stream, "  ", check_describe_change(change));
        }
    }
    ARRAY_EACH(budget, result->budgets) {
        if (budget->verdict == VERDICT_FAIL)
            message_line(stream, "  %s", budget->finding);
    }
}

static void write_table(const struct comparison *comparison, FILE *stream)
{
    CLEANUP(change_rows_deinit) change_rows rows = check_choose_rows(comparison);
    if (!rows.count)
        return;
    int width = (int)strlen(INTERVAL_HEADING);
    ARRAY_EACH(row, &rows) {
        width = MAX(width, (int)strlen(figure_of_interval(&(*row)->estimate).text));
    }
    fputc('\n', stream);
    message_line(stream, ROW_FORMAT, "CHANGE", width, INTERVAL_HEADING, "OLD ms", "NEW ms", "DETECTABLE", "FINDING",
                 "FUNCTION, own time");
    ARRAY_EACH(row, &rows) {
        const struct change *change = *row;
        AUTO_FREE char *label = check_change_label(change);
        message_line(stream, ROW_FORMAT, figure_of_change(change->estimate.pct).text, width,
                     figure_of_interval(&change->estimate).text, figure_of_ms(change->old_ms).text,
                     figure_of_ms(change->new_ms).text, figure_of_pct(change->estimate.detectable_pct).text,
                     check_finding_name(change->finding), label);
    }
    if (rows.count < comparison->changes.count)
        message_line(stream, "  and %zu more, unchanged", comparison->changes.count - rows.count);
}

/* Those that failed are under the verdict. */
static void write_other_budgets(const budget_list *budgets, FILE *stream)
{
    const char *gap = "\n";
    ARRAY_EACH(budget, budgets) {
        if (budget->verdict == VERDICT_FAIL)
            continue;
        fputs(TAKE_VALUE(gap, ""), stream);
        message_line(stream, "Budget %s: %s", budget->verdict == VERDICT_PASS ? "met" : "not measured",
                     budget->finding);
    }
}

void check_write_text(const struct check_result *result, FILE *stream)
{
    const struct comparison *comparison = result->comparison;
    check_write_verdict(result, stream);
    if (comparison) {
        write_table(comparison, stream);
        fputc('\n', stream);
        write_line(stream, "", check_describe_whole(comparison));
        write_line(stream, "", check_describe_method(result));
    }
    write_other_budgets(result->budgets, stream);
    if (comparison && comparison->notes.count) {
        fputc('\n', stream);
        ARRAY_EACH(note, &comparison->notes) {
            message_line(stream, "%s", *note);
        }
    }
    if (result->updated_path) {
        fputc('\n', stream);
        write_line(stream, "", check_describe_update(result));
    }
}
