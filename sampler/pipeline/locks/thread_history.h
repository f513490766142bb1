/* What each thread was doing at each of the recent sweeps, in bounded memory. All zeros is an empty history. */
#pragma once

#include "sampler/pipeline/process_image.h"

/* One sweep. They are numbered from 1. */
struct tick {
    uint64_t ts_ns;
    uint32_t weight; /* 0 for an extra sweep, which may be of one process alone. */
    uint16_t label;  /* As in `struct sample`. */
};

/* A run of ticks at which a thread's samples were alike. */
struct thread_activity {
    uint64_t first_tick, last_tick; /* ARRAY_FLOOR() goes by the first member. */
    uint64_t first_ns;
    uint64_t awaited_serial; /* See `struct known_lock`; or 0. */
    uint32_t awaited;        /* The same lock in the profile, or LOCK_NONE. */
    struct made_stack stack;
    uint8_t state, wait_kind;
};

struct sample_place {
    uint64_t tick;
    uint32_t index; /* In the profile's samples. */
};

struct thread_past {
    ARRAY(struct thread_activity) activities; /* Never empty. */
    ARRAY(struct sample_place) samples;
    uint64_t forgotten_tick; /* Up to here, activities have been dropped for lack of room. */
};

struct thread_history {
    ARRAY(struct tick) ticks;
    uint64_t dropped_count; /* Of the ticks before those. */
    uint64_t weighted_tick; /* The last before the present one that was no extra sweep. */
    struct map threads;     /* By tid. */
};

void thread_history_deinit(struct thread_history *history);

/* The number of the present tick, or 0 before the first. */
static inline uint64_t thread_history_now(const struct thread_history *history)
{
    return history->dropped_count + history->ticks.count;
}

/* NULL if it has been forgotten. */
static inline struct tick *thread_history_tick(const struct thread_history *history, uint64_t number)
{
    return number > history->dropped_count ? &history->ticks.items[number - history->dropped_count - 1] : NULL;
}

void thread_history_add_tick(struct thread_history *history, struct tick tick);

/* Notes what the thread is doing at the present tick. The activity's ticks need not be set. */
struct thread_past *thread_history_add(struct thread_history *history, pid_t tid, struct thread_activity activity);

/* Drops what came before that tick, and more if there are too many ticks. Each living thread keeps its last activity.
 */
void thread_history_forget(struct thread_history *history, uint64_t first_wanted_tick);

/* For when the profile's samples move. */
void thread_history_forget_samples(struct thread_history *history);

void thread_history_renumber(struct thread_history *history, struct copier *copier);

/* NULL if the thread was not sampled at that tick, or that has been forgotten. `past` may be NULL. */
const struct thread_activity *thread_past_at(const struct thread_past *past, uint64_t tick);
