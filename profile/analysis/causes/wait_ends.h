/* Matches a profile's wakes to the waits that they ended, and to the threads that made them. */
#pragma once

#include "profile/thread_samples.h"

#define NO_SAMPLE UINT32_MAX

/* How the wait that a sample shows came to an end. A wait goes on across interruptions, such as a signal's handler. */
struct wait_end {
    const struct wake *wake;  /* Or NULL. */
    const struct wake *owner; /* A sighting of the lock's owner at this tick, or NULL. */
    uint64_t ts_ns;           /* By when it had ended; UINT64_MAX if it never did. */
    /* If `wake` is a timeout after which the thread waited again in the same way: a sample of the last of those
     * waits. Otherwise NO_SAMPLE. */
    uint32_t last_retry;
    /* The thread's next sample, from this one on, in which it may have nothing to do; or NO_SAMPLE. */
    uint32_t next_idle;
};

/* The first and the last sample of one thread's wait. */
struct ended_wait {
    uint32_t first, last;
};

struct wait_ends {
    const struct profile *profile;
    struct thread_samples by_thread;
    struct wait_end *of_samples; /* Those of suspended tasks mean nothing. */
    struct ended_wait *of_wakes; /* The wait that each ended, or whose owner it saw; or NO_SAMPLE twice. */
    struct map threads_by_id;    /* A tid to the last of the profile's threads that had it, plus one. */
    uint32_t *earlier_threads;   /* By thread: the one before it that had the same tid, plus one. */
};

/* The profile has a timeline, and must not gain samples or wakes while this is in use. It takes O(n log n). */
void wait_ends_init(struct wait_ends *ends, const struct profile *profile);
void wait_ends_deinit(struct wait_ends *ends);

/* The profile's thread that made the wake, plus one; or 0 if it had not been sampled by then. */
uint32_t wait_ends_waker(const struct wait_ends *ends, const struct wake *wake);

static inline bool sample_is_asleep(const struct sample *sample)
{
    return sample->state == THREAD_SLEEPING || sample->state == THREAD_DISK;
}

/* Whether the thread sleeps on something that idle threads do: a condition, a pipe, `epoll` and the like. */
static inline bool sample_may_be_idle(const struct sample *sample)
{
    const struct wait_traits *traits = wait_traits(sample->wait_kind);
    return sample->state == THREAD_SLEEPING && !traits->is_lock_like && !traits->needs_no_thread;
}

/* Whether it would have released a lock that the sleeper waited for. */
bool wake_is_release(const struct wake *wake);

/* What a sleeper that a thread woke was waiting for, from what each of the two shows. */
enum wait_kind wake_means(const struct wake *wake, const struct sample *sleeper);
