/* Finds which task awaits which. A task's parent is the one that its end leads to: by waking it, or by completing the
 * future of a gather(), wait(), wait_for(), shield(), as_completed() or TaskGroup. Where several await one task, the
 * first is its parent.
 *
 * This follows each future's callbacks, on every version. `awaited_by`, from 3.14, also names tasks that have made a
 * gather() or shield() and are now waiting for something else. */
#pragma once

#include "symbolize/runtimes/python/asyncio/coroutines.h"
#include "symbolize/runtimes/python/asyncio/futures.h"

struct parent {
    struct future task; /* Its address is 0 if there is none. */
    uint64_t group;     /* Unless 0, the parent is not waiting yet: it is inside the block of this TaskGroup. */
};

struct parent relatives_find_parent(struct asyncio_view *view, struct future task);

struct children {
    struct future first;
    size_t count;
    bool has_more; /* There were too many to look at them all. */
};

/* The tasks that a suspended one is waiting for as their parent. `frames` are its own. Unless `counts_all`, this stops
 * at the first. What it reads is left out of the journal. */
struct children relatives_find_children(struct asyncio_view *view, struct future task, struct future waiter,
                                        const coroutine_frame_list *frames, bool counts_all);
