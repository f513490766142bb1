/* The result of `perfspy query`. Rows are written as they come, so their number does not matter. */
#pragma once

#include <stdio.h>

#include "profile/file/query.h"

enum row_style {
    ROWS_TABLE,
    ROWS_JSON,
    ROWS_CSV
};

/* Runs the statement to its end, or until `stream` fails. All text is made printable. A query that fails before its
 * first row writes nothing. */
MUST_CHECK struct error *query_write(const struct profile_database *database, sqlite3_stmt *statement,
                                     enum row_style style, FILE *stream);
