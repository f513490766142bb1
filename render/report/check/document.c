/* A check's result for people: as text for a terminal or a CI log, and as Markdown for a pull request. */
#include "render/report/document.h"
#include "render/report/check/wording.h"

enum {
    USUAL_ROWS = 10
};

/* Frees the text. */
static void write_line(struct document *document, const char *before, char *text)
{
    document_line(document, "%s%s", before, text);
    free(text);
}

static void add_row(struct table *table, const struct change *change)
{
    AUTO_FREE char *label = check_change_label(change);
    struct cell *cells =
        table_add_row(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s", figure_of_change(change->estimate.pct).text,
                      figure_of_interval(&change->estimate).text, figure_of_ms(change->old_ms).text,
                      figure_of_ms(change->new_ms).text, figure_of_pct(change->estimate.detectable_pct).text,
                      check_finding_name(change->finding), label);
    struct cell *percent = &cells[0], *finding = &cells[table->column_count - 2];
    percent->is_strong = finding->is_strong = change->finding == FINDING_SLOWER;
}

static int compare_by_size(const void *first, const void *second)
{
    const struct change *a = *(const struct change *const *)first, *b = *(const struct change *const *)second;
    return COMPARE(b->new_ms, a->new_ms) ?: COMPARE(a, b);
}

/* Shows all that changed, and then the largest of the rest while there is room. Returns how many are left out. */
static size_t write_table(struct document *document, const struct comparison *comparison)
{
    struct column columns[] = {
        {"CHANGE", "Change", .width = 9},
        {"95% INTERVAL", .title = "95% interval"},
        {"OLD ms", "Old ms", .width = 9, .gap = 2},
        {"NEW ms", "New ms", .width = 9, .gap = 2},
        {"DETECTABLE", "Detectable", .width = 10, .gap = 2},
        {"FINDING", "Finding", .width = 9, .gap = 2, .has_words = true},
        {"FUNCTION, own time", "Function, own time", .has_words = true},
    };
    struct table table = TABLE_OF(columns);
    AUTO_FREE ARRAY(const struct change *) rest = {0};
    ARRAY_EACH(change, &comparison->changes) {
        if (change->finding != FINDING_UNCHANGED || change->old_name)
            add_row(&table, change);
        else
            ARRAY_PUSH(&rest, change);
    }
    ARRAY_SORT(&rest, compare_by_size);
    size_t shown = 0;
    for (; shown < rest.count && table_row_count(&table) < USUAL_ROWS; shown++)
        add_row(&table, rest.items[shown]);
    document_limited_table(document, &table, table_row_count(&table));
    return rest.count - shown;
}

static void write_comparison(struct document *document, const struct check_result *result, bool is_text)
{
    if (!result->comparison)
        return;
    size_t left_out = write_table(document, result->comparison);
    if (left_out)
        document_line(document, is_text ? "  and %zu more, unchanged" : "And %zu more, unchanged.", left_out);
    document_section(document);
    write_line(document, "", check_describe_whole(result->comparison));
    write_line(document, "", check_describe_method(result));
}

static void write_remarks(struct document *document, const struct check_result *result)
{
    for (size_t i = 0; result->comparison && i < result->comparison->notes.count; i++) {
        if (i == 0)
            document_section(document);
        document_add(document, BLOCK_ITEM, "%s", result->comparison->notes.items[i]);
    }
    if (result->updated_path) {
        document_section(document);
        document_line(document, "Updated the baseline %s.", result->updated_path);
    }
}

void check_write_verdict(const struct check_result *result, FILE *stream)
{
    struct document *document = TEXT_DOCUMENT(stream);
    AUTO_FREE char *headline = check_headline(result);
    document_add(document, BLOCK_HEADING, "%s: %s", check_verdict_label(result->verdict), headline);
    for (size_t i = 0; result->comparison && i < result->comparison->changes.count; i++)
        if (result->comparison->changes.items[i].finding == FINDING_SLOWER)
            write_line(document, "  ", check_describe_change(&result->comparison->changes.items[i]));
    ARRAY_EACH(budget, result->budgets) {
        if (budget->verdict == VERDICT_FAIL)
            document_line(document, "  %s", budget->finding);
    }
}

void check_write_text(const struct check_result *result, FILE *stream)
{
    struct document *document = TEXT_DOCUMENT(stream);
    check_write_verdict(result, stream);
    write_comparison(document, result, true);
    size_t listed = 0;
    ARRAY_EACH(budget, result->budgets) {
        if (budget->verdict == VERDICT_FAIL) /* It is under the verdict. */
            continue;
        if (listed++ == 0)
            document_section(document);
        document_line(document, "Budget %s: %s", budget->verdict == VERDICT_PASS ? "met" : "not measured",
                      budget->finding);
    }
    write_remarks(document, result);
}

void check_write_markdown(const struct check_result *result, FILE *stream)
{
    struct document *document = MARKDOWN_DOCUMENT(stream);
    AUTO_FREE char *headline = check_headline(result);
    document_add(document, BLOCK_HEADING, "perfspy %s: %s", check_verdict_label(result->verdict), headline);
    write_comparison(document, result, false);
    struct column columns[] = {
        {"Budget", .has_words = true}, {"Verdict", .has_words = true}, {"Finding", .has_words = true}};
    struct table table = TABLE_OF(columns);
    ARRAY_EACH(budget, result->budgets) {
        table_add_cell(&table, budget->text);
        table_add_cell(&table, verdict_name(budget->verdict))->is_strong = budget->verdict != VERDICT_PASS;
        table_add_cell(&table, budget->finding);
    }
    document_limited_table(document, &table, result->budgets->count);
    write_remarks(document, result);
}
