/* A check's result for a job summary or a comment on a pull request. */
#include "base/memory.h"
#include "cmd/check/check_wording.h"
#include "cmd/check/check_writers.h"
#include "render/markdown.h"

static void write_between(FILE *stream, const char *before, char *text, const char *after)
{
    fputs(before, stream);
    markdown_write_text(stream, text);
    fputs(after, stream);
    free(text);
}

static void write_changes(const struct comparison *comparison, FILE *stream)
{
    CLEANUP(change_rows_deinit) change_rows rows = check_choose_rows(comparison);
    if (!rows.count)
        return;
    fputs("\n| Function, own time | Finding | Change | 95% interval | Old ms | New ms | Detectable |\n"
          "|---|---|--:|--:|--:|--:|--:|\n",
          stream);
    ARRAY_EACH(row, &rows) {
        const struct change *change = *row;
        const char *bold = change->finding == FINDING_SLOWER ? "**" : "";
        write_between(stream, "| ", check_change_label(change), " | ");
        fprintf(stream, "%s%s%s | %s%s%s | %s | %s | %s | %s |\n", bold, check_finding_name(change->finding), bold,
                bold, figure_of_change(change->estimate.pct).text, bold, figure_of_interval(&change->estimate).text,
                figure_of_ms(change->old_ms).text, figure_of_ms(change->new_ms).text,
                figure_of_pct(change->estimate.detectable_pct).text);
    }
    if (rows.count < comparison->changes.count)
        fprintf(stream, "\nAnd %zu more, unchanged.\n", comparison->changes.count - rows.count);
}

static void write_budgets(const budget_list *budgets, FILE *stream)
{
    if (budgets->count)
        fputs("\n| Budget | Verdict | Finding |\n|---|---|---|\n", stream);
    ARRAY_EACH(budget, budgets) {
        const char *bold = budget->verdict == VERDICT_PASS ? "" : "**";
        fputs("| ", stream);
        markdown_write_text(stream, budget->text);
        fprintf(stream, " | %s%s%s | ", bold, verdict_name(budget->verdict), bold);
        markdown_write_text(stream, budget->finding);
        fputs(" |\n", stream);
    }
}

void check_write_markdown(const struct check_result *result, FILE *stream)
{
    const struct comparison *comparison = result->comparison;
    fprintf(stream, "### perfspy %s: ", check_verdict_label(result->verdict));
    write_between(stream, "", check_headline(result), "\n");
    if (comparison) {
        write_changes(comparison, stream);
        write_between(stream, "\n", check_describe_whole(comparison), "\n");
        write_between(stream, "\n", check_describe_method(result), "\n");
    }
    write_budgets(result->budgets, stream);
    for (size_t i = 0; comparison && i < comparison->notes.count; i++) {
        fputs(i ? "- " : "\n- ", stream);
        markdown_write_text(stream, comparison->notes.items[i]);
        fputc('\n', stream);
    }
    if (result->updated_path)
        write_between(stream, "\n", check_describe_update(result), "\n");
}
