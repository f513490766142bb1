/* Which of a board's rows are shown, and in what order. */
#pragma once

#include "cmd/top/board.h"

enum pane {
    PANE_FUNCTIONS,
    PANE_THREADS,
    PANE_INCIDENTS,
    PANE_COUNT
};

/* What the keys change. */
struct choices {
    enum figure sort;
    enum sample_scope scope;
    uint64_t threshold_ns;
    uint64_t after_serial; /* Holds and spans from this segment and earlier ones are left out. */
    char filter[128];      /* What a row's names must contain, in any case. */
};

struct selection {
    const struct board *board;
    const struct choices *choices;
    ARRAY(const void *) rows[PANE_COUNT]; /* struct function_row, struct thread_row and struct incident */
};

void selection_init(struct selection *selection, const struct board *board, const struct choices *choices);
void selection_deinit(struct selection *selection);
