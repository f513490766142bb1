/* What gevent adds to greenlets: a hub, and things to wait for.
 *
 * gevent is compiled, so most of its waits leave no Python frames. But what a greenlet waits for is among the arguments
 * of its innermost call, and has a link back to the greenlet. The link tells it from what an earlier call left behind
 * on the frame's value stack. */
#pragma once

#include "sampler/runtimes/python/greenlets/gevent_objects.h"
#include "sampler/runtimes/python/greenlets/greenlet.h"

struct gevent {
    struct gevent_objects objects; /* The owner sets this, with `types`. All else begins as zeros. */
    struct python_module_search module_search;
    uint64_t hub_code; /* The code of Hub.run, which is the root of a hub's frames; 0 until gevent is imported. */
    struct map types;
    uint64_t types_ns; /* When that was last emptied. */

    /* Thousands of greenlets can wait for one object, so its links are listed only once. */
    struct map listed, awaited_by_waiter;
};

/* Begins a look. */
void gevent_update(struct gevent *gevent, const struct task_reading *reading);

bool gevent_is_hub(const struct gevent *gevent, const struct greenlet *greenlet);

/* The greenlet that is in join(), get(), joinall() or wait() for this one, or an absent one. If several are, it is the
 * first. */
struct greenlet gevent_find_parent(const struct gevent *gevent, const struct greenlet *child);

/* Whether it is the parent of any. This and the next leave the live reader's journal as it was. */
bool gevent_is_joining(const struct gevent *gevent, const struct greenlet *greenlet);

/* What it waits for, as "a timer" or "loader and 2 more"; or NULL. The caller frees it. For a single look only. */
char *gevent_describe_wait(struct gevent *gevent, const struct greenlet *greenlet);

void gevent_deinit(struct gevent *gevent);
