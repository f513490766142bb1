/* Copies parts of one profile into another, each with the strings, frames, stacks, threads and locks that it uses. */
#pragma once

#include "profile/profile.h"

struct copier {
    const struct profile *from; /* Nothing may be added to it while the copier is in use. */
    struct profile *to;
    uint64_t shift_ns;   /* Added to times, modulo 2^64. */
    uint16_t tick_shift; /* Added to the ticks of samples, modulo 2^16. */

    /* For each id of `from`, the one in `to` plus one, or 0. The caller may set those of threads and locks. */
    uint32_t *strings, *frames, *stacks, *threads, *locks, *lock_sets;
    ARRAY(uint32_t) path;
};

void copier_init(struct copier *copier, const struct profile *from, struct profile *to);
void copier_deinit(struct copier *copier);

/* These take an id of `from`, and give that of its copy, which is made the first time. A lock has no totals yet. */
uint32_t copier_string(struct copier *copier, uint32_t id);
uint32_t copier_stack(struct copier *copier, uint32_t id);
uint32_t copier_thread(struct copier *copier, uint32_t id);
uint32_t copier_lock(struct copier *copier, uint32_t id);

/* These replace the ids in place. A label's range of arguments is left alone. */
void copier_rename_sample(struct copier *copier, struct sample *sample);
void copier_rename_label(struct copier *copier, struct event_label *label);
void copier_rename_argument(struct copier *copier, struct argument *argument);

/* These add to `to`. A profile without a timeline takes no wakes. */
void copier_add_sample(struct copier *copier, struct sample sample);
void copier_add_wake(struct copier *copier, struct wake wake);
void copier_add_hold(struct copier *copier, struct hold hold);
void copier_add_span(struct copier *copier, struct program_span span);
void copier_add_flow(struct copier *copier, struct flow_point point);
void copier_add_counter(struct copier *copier, struct counter_value value);
void copier_add_heap_change(struct copier *copier, struct heap_change change);
void copier_add_notes(struct copier *copier);

/* Adds that share of the lock's totals to those of its copy. */
void copier_add_lock_totals(struct copier *copier, uint32_t id, double share);

/* Adds all the samples, wakes, holds, events and changes of the heap. */
void copier_add_contents(struct copier *copier);

/* Maps each lock of `from` to the lock with its name and process that `to` has already, if there is one. */
void copier_continue_locks(struct copier *copier);

/* Copies what was recorded, where and how (the command, host, mode, rate and so on), but not when. */
void copier_set_facts(struct copier *copier);

/* For maps in which an entry is to be continued at most once: gives the value, or 0, and removes it. */
uint32_t copier_take_entry(struct map *entries, uint64_t key);
