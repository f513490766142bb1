/* What a live run shares with other threads: its status, and whether they want it to sample. Private to live.c. */
#pragma once

#include <pthread.h>

#include "cmd/live/live.h"
#include "cmd/session/target.h"

struct live_board {
    int switch_fd;        /* An eventfd that becomes readable when the wish may have changed. */
    pthread_mutex_t lock; /* For the rest. */
    pthread_cond_t has_changed;
    pthread_t runner;
    struct live_status status;
    bool is_wanted;
};

MUST_CHECK struct error *live_board_init(struct live_board *board);
void live_board_deinit(struct live_board *board);

/* For any thread: see live_status() and live_switch(). */
struct live_status live_board_read(struct live_board *board);
void live_board_ask(struct live_board *board, bool samples);

/* The rest are for the run's own thread, which is the one that last called the first of them. */
void live_board_claim(struct live_board *board);
bool live_board_is_wanted(struct live_board *board);
void live_board_post_state(struct live_board *board, enum live_state state, bool is_attached);
void live_board_post_target(struct live_board *board, const struct target *target, pid_t pid,
                            const struct profile *profile);
