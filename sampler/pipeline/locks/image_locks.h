/* What the pipeline knows of the locks in one process. All zeros is nothing. */
#pragma once

#include "base/map.h"
#include "profile/edit/copier.h"
#include "sampler/lock_events.h"

/* A capture of a lock's holder. */
struct sighting {
    uint64_t ts_ns;
    pid_t tid;
    uint32_t stack;
};

/* For as long as any process watches a lock, the time counts once. */
struct watched_time {
    unsigned watcher_count;
    uint64_t counted_ns; /* The profile has the time up to here. It is on lock_ledger_clock(), like the next. */
    uint64_t since_ns;   /* What is yet to be counted begins here. */
};

/* What the processes that have one lock keep together. The ledger owns it. */
struct shared_lock {
    uint64_t key;
    uint32_t id;
    unsigned user_count;
    struct watched_time watched;
};

struct known_lock {
    uint32_t id; /* In the profile. A lock that is reached through a pointer keeps it when it moves. */
    enum lock_kind kind;
    bool is_selected, was_ordered;
    bool was_adopted;             /* The backend watches it along with another process. */
    bool is_in_use;               /* It has been met since the unused ones were last forgotten. */
    struct shared_lock *shared;   /* Or NULL. */
    struct watched_time watched;  /* Unless it is shared. */
    uint64_t held_unknown_ns;     /* Since when it has been held by an unknown thread, or 0. */
    uint64_t outsider_ns;         /* For how long threads that we do not follow have held it. */
    pid_t owner;                  /* Of an ownerless one. */
    uint64_t found_ns, credit_ns; /* When a waiter led to it, and the held time that was counted for that sweep. */
    ARRAY(struct sighting) sightings;
    pid_t open_holder; /* Of the next, which is the last report of a hold that has not ended; or 0. */
    struct hold_report open_hold;
    uint64_t open_reported_ns;
};

struct image_locks {
    struct map by_address;
    struct map ids_by_name;
    ARRAY(struct known_lock *) ownerless; /* Those that are selected. */
    lock_list recognised;                 /* Mutexes that the backend is yet to be told of. */
    struct map waits_by_tid;              /* A sample for the stretch of waiting that each thread was last in. */
    bool wants_gil, wants_contended;
    bool has_new_code, may_move;
    bool awaits_gil; /* It is a free-threaded Python, in which any import may yet turn the GIL on. */
    uint64_t selected_ns;
    uint64_t first_order_ns, settled_ns; /* On lock_ledger_clock(), or 0. */
};

void known_lock_free(struct known_lock *lock);

struct process_image;

/* See forget.h. */
void image_locks_forget_unused(struct process_image *image);
void image_locks_renumber(struct process_image *image, struct copier *copier);
