/* Tells a backend which locks to watch. Finding them takes debug data, which is the pipeline's to load. */
#pragma once

#include "base/mutex.h"
#include "symbolize/locks/lock_finder.h"

/* The locks to watch in one process. An order replaces the process's earlier ones, unless it is an addition. */
struct lock_order {
    pid_t pid;
    uint64_t program_ns; /* When the process began its program. The order is void after an exec. */
    lock_list locks;     /* Without their names. */
    bool is_addition;    /* It adds locks that the pipeline recognised by a waiter's stack. */
    bool wants_gil;
    bool wants_loops;
    bool wants_contended; /* Any lock that a thread is seen waiting for. */
    bool wants_objects;   /* The same for the locks that are objects of the runtime. */
    /* In an addition: until when to sweep often, as holds that only a releaser can reveal are to be timed; or 0. */
    uint64_t hurried_until_ns;
};

typedef ARRAY(struct lock_order) lock_order_list;

/* All zeros is an empty mailbox. */
struct lock_mailbox {
    pthread_mutex_t mutex;
    lock_order_list orders;
};

static inline void lock_mailbox_post(struct lock_mailbox *mailbox, const struct lock_order *order)
{
    HOLD_MUTEX(&mailbox->mutex);
    ARRAY_PUSH(&mailbox->orders, *order);
}

/* The caller frees the list, and each order's list of locks. */
static inline lock_order_list lock_mailbox_take(struct lock_mailbox *mailbox)
{
    HOLD_MUTEX(&mailbox->mutex);
    return TAKE_VALUE(mailbox->orders, (lock_order_list){0});
}
