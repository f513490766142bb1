#include "render/report/document.h"

#include "base/text.h"

struct cell *table_add_cell(struct table *table, const char *text)
{
    ARRAY_PUSH(&table->cells, (struct cell){.text = text_printable(text)});
    return &table->cells.items[table->cells.count - 1];
}

struct cell *table_add_row(struct table *table, const char *format, ...)
{
    AUTO_FREE char *row = FORMAT_ARGUMENTS(format);
    char *rest = row;
    for (size_t i = 1; i <= table->column_count; i++)
        table_add_cell(table, (i < table->column_count ? strsep(&rest, "\t") : rest) ?: "");
    return &table->cells.items[table->cells.count - table->column_count];
}

void table_clear(struct table *table)
{
    ARRAY_FREE(cell, &table->cells, free(cell->text));
}

void document_add(struct document *document, enum block block, const char *format, ...)
{
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    AUTO_FREE char *printable = text_printable(text);
    document->style->write_block(document, block, printable);
}

void document_section(struct document *document)
{
    document->style->write_block(document, BLOCK_SECTION, "");
}

void document_table(struct document *document, struct table *table)
{
    document->style->write_table(document, table);
    table->has_begun = true;
    table_clear(table);
}

void document_rest(struct document *document, size_t count, size_t limit, const char *advice)
{
    if (count > limit)
        document_line(document, "... %zu more; %s", count - limit, advice);
}

void document_limited_table(struct document *document, struct table *table, size_t count)
{
    size_t shown = table_row_count(table);
    if (!shown)
        return;
    document_section(document);
    document_table(document, table);
    document_rest(document, count, shown, ADVICE_RAISE_LIMIT);
}
