/* What each thread of a process waited for at its last capture, and whether it has run since. All zeros is nothing. */
#pragma once

#include "sampler/event.h"

struct last_wait {
    uint64_t address; /* Of the lock that the thread waits for, or 0. */
    uint64_t shared_key;
    uint64_t waiting_since_ns, captured_ns;
    uint64_t swept_ns; /* When a sweep last found that the thread had not run since its capture. */
    enum thread_state state;
};

struct last_waits {
    struct map by_tid;
    uint64_t swept_ns; /* When the last sweep began; 0 if none has been noted. */
};

void last_waits_deinit(struct last_waits *waits);

/* Call it for each capture as it is made. Under ptrace, a thread that is slow to stop is captured after its sweep. */
void last_waits_note_capture(struct last_waits *waits, const struct event *event);

/* The events are those of a sweep that began at `started_ns`. */
void last_waits_note_sweep(struct last_waits *waits, struct event *const *events, size_t count, uint64_t started_ns);

/* Whether the last sweep included the thread. If not, its present state is unknown. */
static inline bool last_wait_is_current(const struct last_waits *waits, const struct last_wait *last)
{
    return last && last->swept_ns == waits->swept_ns;
}
