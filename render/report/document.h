/* A report for people: sections of lines and tables, which a style writes as plain text or as Markdown. Each part is
 * written as soon as it is added, so a report can follow a live target or a query of any length.
 * Text may be any bytes: it is made printable, and escaped for the style. Write errors are left in the stream. */
#pragma once

#include <stdio.h>

#include "base/array.h"
#include "base/error.h"
#include "base/memory.h"

struct column {
    const char *heading;
    const char *title; /* The heading in Markdown, if it differs. */
    bool has_words;    /* It is set flush left. Otherwise it has figures, and is set flush right. */
    bool is_hidden;    /* Its cells are given, but not shown. */

    /* For plain text. */
    size_t width;        /* In characters, which a longer cell overruns; or 0, to fit the cells. */
    size_t gap;          /* The spaces before it; or 0, for one if it has a width and two if not. */
    size_t fitted_width; /* Set when the table is first written. */
};

struct cell {
    char *text; /* Printable. */
    bool is_strong;
    /* Shown after the text as "[TAG NAME]", and only in the last column. Either may be NULL. The tag is not escaped. */
    const char *tag, *tag_name;
};

/* List the figures first and the names last, where a long one pushes nothing aside on a terminal. Markdown has no such
 * trouble, and puts the columns that follow the last figure in front, from the last one back. */
struct table {
    struct column *columns;
    size_t column_count;
    ARRAY(struct cell) cells; /* Row after row. */
    bool has_begun;           /* The headings have been written, and the widths are settled. */
};

#define TABLE_OF(column_array) ((struct table){.columns = (column_array), .column_count = COUNT_OF(column_array)})

/* Returns the cell, which is valid until another is added. */
struct cell *table_add_cell(struct table *table, const char *text);

/* Adds a row whose cells are separated by tabs, so only the last may be untrusted. Returns its cells, which are valid
 * until another is added. */
struct cell *table_add_row(struct table *table, const char *format, ...) PRINTF_LIKE(2);

static inline size_t table_row_count(const struct table *table)
{
    return table->cells.count / table->column_count;
}

/* Frees the rows that have not been written. */
void table_clear(struct table *table);

enum block {
    BLOCK_NONE,
    BLOCK_SECTION, /* Starts a new one. It has no text. */
    BLOCK_HEADING,
    BLOCK_LINE,
    BLOCK_ITEM,   /* Of a list. */
    BLOCK_MARKUP, /* A line of perfspy's own words, which may have `code` in it and is not escaped. */
};

/* Set `stream` and `style`, and leave the rest zero. */
struct document {
    FILE *stream;
    const struct document_style *style;
    int indent;          /* The spaces before each line of plain text. */
    enum block previous; /* For the style's own use. */
};

struct document_style {
    void (*write_block)(struct document *document, enum block block, const char *printable);
    void (*write_table)(struct document *document, struct table *table);
};

extern const struct document_style text_style, markdown_style;

#define TEXT_DOCUMENT(output) (&(struct document){.stream = (output), .style = &text_style})
#define MARKDOWN_DOCUMENT(output) (&(struct document){.stream = (output), .style = &markdown_style})

void document_add(struct document *document, enum block block, const char *format, ...) PRINTF_LIKE(3);
#define document_line(document, ...) document_add(document, BLOCK_LINE, __VA_ARGS__)

void document_section(struct document *document);

/* Writes the table's rows, and frees them. Rows that are added afterwards continue it, at the next call. */
void document_table(struct document *document, struct table *table);

/* If only `limit` of `count` things were shown, adds "... N more; ADVICE". */
void document_rest(struct document *document, size_t count, size_t limit, const char *advice);

#define ADVICE_RAISE_LIMIT "--limit shows them"

/* A section with a table that has the first of `count` rows, and the advice to raise --limit if it lacks some. It
 * adds nothing if the table is empty. */
void document_limited_table(struct document *document, struct table *table, size_t count);
