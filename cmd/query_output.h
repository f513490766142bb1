/* Prints a query's rows on stdout as they come, so that their number does not matter. All text is made printable. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

#include "base/array.h"

enum row_style {
    ROWS_TABLE,
    ROWS_JSON,
    ROWS_CSV
};

struct query_column {
    char *name; /* No two are alike. */
    size_t width;
    bool has_text; /* Otherwise it is set flush right. */
};

struct query_output {
    sqlite3_stmt *statement;
    enum row_style style;
    ARRAY(struct query_column) columns;
    ARRAY(char *) cells; /* A table's first rows, kept until they have settled the widths. */
    size_t row_count;
    bool has_begun;
};

void query_output_init(struct query_output *output, sqlite3_stmt *statement, enum row_style style);

/* Takes the statement's current row. */
void query_output_add_row(struct query_output *output);

void query_output_finish(struct query_output *output);
void query_output_deinit(struct query_output *output);
