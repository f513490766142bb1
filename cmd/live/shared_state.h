/* What a live run shares with other threads: its status, and whether they want it to sample. Private to live.c. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "cmd/live/live.h"
#include "cmd/session/target.h"

struct shared_state {
    int switch_fd;        /* An eventfd that becomes readable when `should_sample` may have changed. */
    pthread_mutex_t lock; /* Guards the members below. */
    pthread_cond_t has_changed;
    pthread_t runner; /* The thread in live_run(). */
    struct live_status status;
    atomic_bool should_sample; /* It may be read without the lock. */
};

MUST_CHECK struct error *shared_state_init(struct shared_state *shared);
void shared_state_deinit(struct shared_state *shared);

/* For any thread: see live_status() and live_switch(). */
struct live_status shared_state_read(struct shared_state *shared);
void shared_state_ask(struct shared_state *shared, bool samples);

/* The rest are for the thread in live_run(), which first calls shared_state_claim(). */
void shared_state_claim(struct shared_state *shared);
void shared_state_post_state(struct shared_state *shared, enum live_state state, bool is_attached);
void shared_state_post_target(struct shared_state *shared, const struct target *target, pid_t pid,
                              const struct profile *profile);
