/* Writes a document as plain text, for a terminal or a log. */
#include <sys/param.h>
#include <unistr.h>

#include "base/text.h"
#include "render/report/document.h"

enum {
    MAX_FITTED_WIDTH = 100 /* One long name should not push every row's other columns out of sight. */
};

static void write_block(struct document *document, enum block block, const char *printable)
{
    fprintf(document->stream, "%*s%s\n", block == BLOCK_SECTION ? 0 : document->indent, "", printable);
}

static size_t width_of(const char *text)
{
    return u8_mbsnlen((const uint8_t *)text, strlen(text));
}

static void write_cell(const struct document *document, const struct table *table, size_t index, struct cell cell)
{
    const struct column *column = &table->columns[index];
    if (column->is_hidden)
        return;
    bool is_last = index + 1 == table->column_count;
    int gap = index ? (int)(column->gap ?: column->width ? 1 : 2) : document->indent;
    int padding = MAX(0, (int)(column->width ?: column->fitted_width) - (int)width_of(cell.text));
    fprintf(document->stream, "%*s%s%*s", column->has_words ? gap : gap + padding, "", cell.text,
            column->has_words && !is_last ? padding : 0, "");
    if (cell.tag) {
        AUTO_FREE char *name = text_printable(cell.tag_name ?: "");
        fprintf(document->stream, " [%s%s%s]", cell.tag, cell.tag_name ? " " : "", name);
    }
    if (is_last)
        fputc('\n', document->stream);
}

static void write_table(struct document *document, struct table *table)
{
    for (size_t index = 0; index < table->column_count && !table->has_begun; index++) {
        struct column *column = &table->columns[index];
        AUTO_FREE char *heading = text_printable(column->heading);
        column->fitted_width = width_of(heading);
        for (size_t i = index; i < table->cells.count; i += table->column_count) {
            size_t width = width_of(table->cells.items[i].text);
            column->fitted_width = MAX(column->fitted_width, MIN(width, MAX_FITTED_WIDTH));
        }
        write_cell(document, table, index, (struct cell){.text = heading});
    }
    for (size_t row_start = 0; row_start < table->cells.count; row_start += table->column_count)
        for (size_t index = 0; index < table->column_count; index++)
            write_cell(document, table, index, table->cells.items[row_start + index]);
}

const struct document_style text_style = {write_block, write_table};
