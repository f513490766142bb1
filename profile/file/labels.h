/* Gives SQL the names that the other views give functions, which depend on all of a function's namesakes. */
#pragma once

#include <sqlite3.h>

/* Adds the function frame_label(FRAME_ID, 'label' | 'function_key'). It reads `frame` when first called. */
void labels_add_function(sqlite3 *db);
