/* Writes a document as Markdown, for a job summary or a comment on a pull request. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "render/report/document.h"

/* Untrusted bytes stay text, in a table's cell too. */
static void write_escaped(FILE *stream, const char *bytes)
{
    AUTO_FREE char *text = text_printable(bytes);
    for (const char *at = text; *at; at++) {
        /* Not every dialect lets a backslash escape these. */
        bool needs_entity = strchr("<>&|~$", *at);
        if (strchr("\\`*_[]#", *at))
            fputc('\\', stream);
        fprintf(stream, needs_entity ? "&#%d;" : "%c", *at);
    }
}

/* Blocks are parted by an empty line, but for the items of one list. */
static void begin_block(struct document *document, enum block block)
{
    enum block previous = TAKE_VALUE(document->previous, block);
    if (previous != BLOCK_NONE && (block != BLOCK_ITEM || previous != BLOCK_ITEM))
        fputc('\n', document->stream);
}

static void write_block(struct document *document, enum block block, const char *printable)
{
    if (block == BLOCK_SECTION)
        return;
    begin_block(document, block);
    fputs(block == BLOCK_HEADING ? "### " : block == BLOCK_ITEM ? "- " : "", document->stream);
    if (block == BLOCK_MARKUP)
        fputs(printable, document->stream);
    else
        write_escaped(document->stream, printable);
    fputc('\n', document->stream);
}

static void write_cell(FILE *stream, struct cell cell)
{
    fputs(cell.is_strong ? "| **" : "| ", stream);
    write_escaped(stream, cell.text);
    if (cell.tag) {
        fprintf(stream, " [%s%s", cell.tag, cell.tag_name ? " " : "");
        write_escaped(stream, cell.tag_name ?: "");
        fputc(']', stream);
    }
    fputs(cell.is_strong ? "** " : " ", stream);
}

/* Row 0 has the headings, row 1 the alignments, and the table's own rows follow. */
static void write_row(FILE *stream, const struct table *table, size_t row)
{
    size_t count = table->column_count, figures_end = count;
    while (figures_end && table->columns[figures_end - 1].has_words)
        figures_end--;
    size_t name_count = figures_end ? count - figures_end : 0;
    for (size_t place = 0; place < count; place++) {
        size_t index = place < name_count ? count - 1 - place : place - name_count;
        const struct column *column = &table->columns[index];
        if (column->is_hidden)
            continue;
        if (row == 0)
            write_cell(stream, (struct cell){.text = (char *)(column->title ?: column->heading)});
        else if (row == 1)
            fputs(column->has_words ? "|---" : "|--:", stream);
        else
            write_cell(stream, table->cells.items[(row - 2) * count + index]);
    }
    fputs("|\n", stream);
}

static void write_table(struct document *document, struct table *table)
{
    if (!table->has_begun)
        begin_block(document, BLOCK_LINE);
    for (size_t row = table->has_begun ? 2 : 0; row < 2 + table_row_count(table); row++)
        write_row(document->stream, table, row);
}

const struct document_style markdown_style = {write_block, write_table};
