/* SQL that can only read, over a profile's database. */
#pragma once

#include "profile/file/database.h"

/* Compiles the one statement in `sql`, with our views. Call once for a database. The caller finalizes `statement`, even
 * if this fails. */
MUST_CHECK struct error *profile_query_prepare(struct profile_database *database, const char *sql,
                                               sqlite3_stmt **statement);

MUST_CHECK struct error *profile_query_step(const struct profile_database *database, sqlite3_stmt *statement,
                                            bool *has_row);

/* Whether the recording was saved to its end. */
bool profile_query_is_complete(const struct profile_database *database);

/* Adds the function span_nesting(SLICE_ID, 'depth' | 'parent_id' | 'self_dur'). It reads `slice` when first called. */
void nesting_add_function(sqlite3 *db);

/* Adds the function frame_label(FRAME_ID, 'label' | 'function_key'). It reads `frame` when first called. */
void labels_add_function(sqlite3 *db);
