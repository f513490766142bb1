/* Adds up the segments of a live recording for `top`, in bounded memory. */
#pragma once

#include "cmd/top/board.h"

struct history {
    const struct recording_settings *settings;
    const struct render_options *render;
    struct window *window;
    uint64_t recent_ns;   /* How far back a board's `recent` profile goes. */
    uint64_t shortest_ns; /* Shorter holds and spans are not kept. */

    uint64_t serial, end_ns; /* Of the last segment that was added. */
    uint64_t reset_serial;   /* Of the last segment before the reset. */
    struct counts counts;
    struct function_totals functions;
    struct thread_list threads;
    struct incident_log incidents;
    struct interner notes;

    /* Sums for the saved flamegraph. When `newer` is full it replaces `older`, whose samples are forgotten. */
    struct segment older, newer;
    bool has_forgotten;
};

void history_init(struct history *history, const struct recording_settings *settings,
                  const struct render_options *render, uint64_t interval_ns);
void history_deinit(struct history *history);

/* For each segment that goes into the history's window. */
void history_add(struct history *history, const struct segment *segment);
void history_reset(struct history *history);

/* Replaces what the board had. It reads /proc. */
void history_fill_board(struct history *history, const struct live_status *status, struct board *board);
void board_deinit(struct board *board);

/* Writes a flamegraph to a new file in the current folder. `report` says what was saved, and the caller frees it. */
MUST_CHECK struct error *history_save(const struct history *history, enum sample_scope scope, const char *program,
                                      char **report);
