/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Where threading's Lock and RLock keep their state. No header of CPython's declares them: they are `lockobject` and
 * `rlockobject` in Modules/_threadmodule.c. This compiles for BPF too.
 *
 * A lock is known by the address of what its waiters sleep on. That is a PyMutex at the start of the object's body, or
 * in older versions a semaphore to which the body's first word points. */
#pragma once

#include "symbolize/runtimes/python/layout.h"

#define PYTHON_LOCK_TYPE_NAME "_thread.lock"
#define PYTHON_RLOCK_TYPE_NAME "_thread.RLock"

enum {
    /* From an RLock's body to its owner's pthread_t, which is 0 while it is free. */
    PYTHON_RLOCK_OWNER_OFFSET = 8,
    /* In a free-threaded build, every object has a PyMutex: its `ob_mutex`. */
    PYTHON_OBJECT_MUTEX_OFFSET = 10,
};

/* What follows the PyObject that each object starts with. */
static inline __u64 python_object_body(const struct python_layout *layout, __u64 object)
{
    return object + layout->object_type + sizeof(__u64);
}

/* Lock changed between patch releases of 3.13, so only its type's tp_basicsize tells. */
static inline int python_lock_has_mutex(const struct python_layout *layout, __u64 basic_size)
{
    return basic_size == python_object_body(layout, 0) + sizeof(__u64);
}

static inline int python_rlock_has_mutex(const struct python_layout *layout)
{
    return layout->minor >= 14;
}
