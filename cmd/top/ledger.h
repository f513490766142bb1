/* Adds up the segments of a live recording for `top`, in bounded memory. */
#pragma once

#include "cmd/top/board.h"

struct ledger {
    const struct settings *settings;
    struct window *window;
    uint64_t recent_ns;   /* How long "the last moments" are. */
    uint64_t shortest_ns; /* Of the holds and spans that are kept. */

    uint64_t serial, reset_serial, end_ns;
    struct counts counts;
    struct function_totals functions;
    struct roster threads;
    struct incident_log incidents;
    struct interner notes;

    /* For the flamegraph. When the newer is full it becomes the older, and what that had is forgotten. */
    struct segment older, newer;
    bool has_forgotten;
};

void ledger_init(struct ledger *ledger, const struct settings *settings, uint64_t interval_ns);
void ledger_deinit(struct ledger *ledger);

/* For each segment that goes into the ledger's window. */
void ledger_add(struct ledger *ledger, const struct segment *segment);
void ledger_reset(struct ledger *ledger);

/* Replaces what the board had. It reads /proc. */
void ledger_fill_board(struct ledger *ledger, const struct live_status *status, struct board *board);
void board_deinit(struct board *board);

/* Writes a flamegraph to a new file in the current folder. `report` says what was saved, and the caller frees it. */
MUST_CHECK struct error *ledger_save(const struct ledger *ledger, enum sample_scope scope, const char *program,
                                     char **report);
