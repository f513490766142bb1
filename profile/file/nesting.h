/* Gives SQL the nesting of spans, which SQL itself could work out only in quadratic time. */
#pragma once

#include <sqlite3.h>

/* Adds the function span_nesting(SLICE_ID, 'depth' | 'parent_id' | 'self_dur'). It reads `slice` when first called. */
void nesting_add_function(sqlite3 *db);
