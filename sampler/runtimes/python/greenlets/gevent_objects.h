/* Recognises gevent's objects, and follows the links by which they wake greenlets.
 *
 * A link is a bound method that will switch to a greenlet, directly or through a Waiter. gevent's classes are compiled
 * and publish no layouts, so their members are told apart by the types of what they point to. */
#pragma once

#include "base/map.h"
#include "sampler/runtimes/python/greenlets/library.h"

/* A subclass has the sort of its base. */
enum gevent_sort {
    GEVENT_OTHER = 1,
    GEVENT_HUB,
    GEVENT_SPAWNED, /* A gevent.Greenlet. */
    GEVENT_BARE_GREENLET,
    GEVENT_WAITER,
    GEVENT_COMPILED, /* Any other of gevent's compiled classes. */
    GEVENT_BUILTIN,
    GEVENT_METHOD,
    GEVENT_LIST,
    GEVENT_TUPLE,
    GEVENT_DEQUE,
};

struct gevent_objects {
    const struct greenlet_library *library;
    struct python_reader *live;    /* For what changes as greenlets run. */
    struct python_reader *settled; /* For types. */
    struct map *types;             /* What is known of each. Empty it now and then, as types can be freed. */
};

/* These take any word for an object. */
enum gevent_sort gevent_sort_of(const struct gevent_objects *objects, uint64_t object);

/* What a method is bound to, and otherwise the object itself. */
uint64_t gevent_unbind(const struct gevent_objects *objects, uint64_t object);

/* Up to `limit` items of a list, tuple or deque: the first ones, or else the last. Anything else stands for itself.
 * The caller frees the list. */
address_list gevent_items_of(const struct gevent_objects *objects, uint64_t object, size_t limit, bool wants_last);

/* The first greenlet that the end of a gevent.Greenlet will wake, or 0. */
uint64_t gevent_first_joiner(const struct gevent_objects *objects, uint64_t spawned);

/* Appends each greenlet that an Event, Queue, Semaphore, timer or the like will wake. */
void gevent_list_waiters(const struct gevent_objects *objects, uint64_t object, address_list *waiters);
