/* Lists a process's greenlets, which the process itself keeps in no list.
 *
 * A sweep of the heap finds the pieces of memory that hold their bodies. An allocator soon reuses what is freed, so
 * reading those pieces again finds most new greenlets too. Greenlets hold references to their thread's main greenlet,
 * whose count therefore tells when some are elsewhere, and how many. They are looked for among the newest objects,
 * and failing that by another sweep. */
#pragma once

#include "base/map.h"
#include "sampler/runtimes/python/greenlets/heap_sweep.h"
#include "sampler/runtimes/python/greenlets/library.h"

/* A unit of the heap that is read at each look. */
struct watched_unit {
    uint64_t address; /* 0 for a free entry. */
    uint64_t used_ns; /* When it last held a greenlet. */
};

/* All zeros is one that has not begun. */
struct greenlet_census {
    struct heap_quarry quarry;
    struct heap_sweep sweep;
    ARRAY(struct watched_unit) units;
    ARRAY(size_t) free_entries;
    struct map watched;   /* The addresses of `units`. */
    uint64_t surveyed_ns; /* When they were last read. */

    int64_t other_references; /* To the main greenlets, from what is no greenlet. */
    uint64_t missing_count;   /* About how many greenlets the last look did not find. */
    bool is_whole;            /* A sweep has got to the end. */

    int64_t credit_ns; /* Of CPU time, for sweeping. */
    uint64_t credited_ns, swept_ns;
    uint64_t sweep_cost_ns, last_sweep_cost_ns;
};

/* Makes `ids` hold the address of each body whose greenlet has started and not ended, as task_kind's list() does.
 * The library must have threads. */
void greenlet_census_take(struct greenlet_census *census, const struct greenlet_library *library,
                          const struct task_reading *reading, task_id_list *ids);

void greenlet_census_deinit(struct greenlet_census *census);
