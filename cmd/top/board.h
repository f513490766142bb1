/* All that `top` shows at one moment. It stands alone, so it can be sorted and filtered while the display is paused. */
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
    uint64_t incidents; /* Of at least --threshold. */
};

/* All zeros is an empty one. */
struct board {
    struct live_status status;
    uint64_t serial; /* Of the last segment in it. */
    struct counts counts;
    struct profile recent; /* The last moments, which shares are of. It has all the notes so far. */
    struct function_table functions;
    struct roster threads;
    struct incident_log incidents;
};

static inline bool board_counts_bytes(const struct board *board)
{
    return mode_weighs_bytes(board->recent.mode);
}
