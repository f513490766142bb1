/* A "board" is all the data that `top` shows at one moment. It is a copy, filled from the history (history.h), so it
 * can be sorted and filtered while the display is paused. */
#pragma once

#include "cmd/live/live.h"
#include "cmd/top/functions.h"
#include "cmd/top/incidents.h"
#include "cmd/top/threads.h"

/* Since the start, or the last reset. */
struct counts {
    uint64_t elapsed_ns;
    double weight;
    uint64_t tallies[TALLY_COUNT], lost_events;
    uint64_t incidents; /* Holds and spans of at least --threshold. */
};

/* All zeros is an empty one. */
struct board {
    struct live_status status;
    uint64_t serial; /* The serial number of the last segment that it covers. */
    struct counts counts;
    struct profile recent; /* The last few seconds, on which percentages are based. It has all notes so far. */
    struct function_table functions;
    struct thread_list threads;
    struct incident_log incidents;
};

static inline bool board_counts_bytes(const struct board *board)
{
    return mode_weighs_bytes(board->recent.mode);
}
