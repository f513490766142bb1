/* Gives SQL the labels that reports give functions. A label depends on the other functions that have the same name. */
#pragma once

#include <sqlite3.h>

/* Adds the function frame_label(FRAME_ID, 'label' | 'function_key'). It reads `frame` when first called. */
void labels_add_function(sqlite3 *db);
