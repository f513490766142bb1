/* Spells the header and the tables, the same for the screen and for a pipe. The caller frees each line, and passes it
 * through shown_text(). */
#pragma once

#include "cmd/top/selection.h"

typedef ARRAY(char *) line_list;

void line_list_deinit(line_list *list);

/* The target, then the counts, then a line for each of the first locks. */
line_list tables_header(const struct board *board, size_t max_locks);

/* A heading, and then at most `count` rows from the one at `first`. A narrow table has only its main columns. */
line_list tables_pane(const struct selection *selection, enum pane pane, size_t first, size_t count, bool is_narrow);
