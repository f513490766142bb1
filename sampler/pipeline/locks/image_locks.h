/* What the pipeline knows of the locks in one process. All zeros is nothing. */
#pragma once

#include "base/map.h"
#include "profile/edit/copier.h"
#include "sampler/lock_events.h"
#include "sampler/pipeline/locks/lookup.h"
#include "sampler/pipeline/locks/object_names.h"

/* A capture of a lock's holder. */
struct sighting {
    uint64_t ts_ns;
    pid_t tid;
    uint32_t stack;
    uint32_t task; /* As in `struct made_stack`. */
    enum thread_state state;
};

/* How long a lock has been watched. If several processes watch it at once, the time counts once. */
struct watched_time {
    unsigned watcher_count;
    uint64_t counted_ns; /* The profile has the time up to here. Both instants are on lock_ledger_clock(). */
    uint64_t since_ns;   /* What is yet to be counted begins here. */
};

/* The part of a lock in shared memory that its processes have in common. The ledger owns it. */
struct shared_lock {
    uint64_t key;
    uint64_t serial; /* As in `struct known_lock`. */
    uint32_t id;
    unsigned user_count;
    struct watched_time watched;
    bool has_namer; /* One of its processes names it after its waiters. */
};

/* A name that a lock with no symbol could have, after a function that waits for it. */
struct name_candidate {
    char *name;
    unsigned vote_count;
    uint64_t number; /* Among the process's locks that have had the name, or 0. */
};

struct known_lock {
    uint32_t id; /* In the profile. A lock that is reached through a pointer keeps it when it moves. */
    enum lock_kind kind;
    bool is_selected;            /* Its holders are wanted. */
    bool was_ordered;            /* The process's latest order names it. */
    bool was_adopted;            /* The backend watches it because it is shared with another process. */
    bool is_in_use;              /* It has been seen since unused locks were last forgotten. */
    struct shared_lock *shared;  /* Or NULL. */
    struct watched_time watched; /* Unless it is shared. */
    uint64_t held_unknown_ns;    /* Since when it has been held by an unknown thread, or 0. */
    uint64_t outsider_ns;        /* For how long threads that we do not follow have held it. */
    pid_t owner;                 /* The present holder, for HOLDER_WRITES; the latest, for HOLDER_GUARD. */
    uint64_t unclaimed_ns;       /* This and the next are as in `struct held_time`, since the last notes. */
    bool was_unclaimed_long;
    bool follows_writes; /* A watchpoint keeps `owner` up to date. */
    bool has_lost_watch; /* It was deselected because its watchpoint failed. */
    bool is_running;     /* For an event loop. */
    uint64_t serial; /* Tells it from all other locks, once its releasers have been looked for; or 0. Unless shared. */
    uint64_t found_ns, credit_ns; /* When a waiter led to it, and the held time that was counted for that sweep. */
    ARRAY(struct sighting) sightings;
    pid_t open_holder; /* The thread whose unfinished hold was last reported as `open_hold`, or 0. */
    struct hold_report open_hold;
    uint64_t open_reported_ns;

    bool is_certain;   /* More than a futex's value of 2 has shown it to be a lock. */
    bool is_object;    /* A waiter has shown it to be an object of the runtime. */
    bool lacks_symbol; /* Its first name was one that will differ in the next run. */
    bool was_claimed;  /* One of the user's names stands for it, as a waiter has shown. */
    bool names_shared; /* See `has_namer`. */
    ARRAY(struct name_candidate) candidates;
    unsigned vote_count;
    /* For object_names.h: the first listing that is sure to have the lock if any does, and the last that named it. */
    uint64_t sure_listing, named_listing;
};

struct image_locks {
    struct object_names object_names;
    struct lock_lookups lookups;
    struct map by_address;
    struct map ids_by_name;               /* See lock_name_key(). */
    ARRAY(struct known_lock *) ownerless; /* The selected locks with HOLDER_WRITES. */
    lock_list recognised;                 /* Mutexes that the backend is yet to be told of. */
    struct map waits_by_tid;              /* A sample for the stretch of waiting that each thread was last in. */
    struct map waiting_functions;         /* The cache of waiting_function_find(). */
    struct map counts_by_name;            /* By a hash of each name that locks have got from their waiters. */
    lock_list named_ranges;               /* Memory in which the user's names stand for any futex. */
    bool awaits_waiters;                  /* There is a name to which only a waiter can lead. */
    bool has_unread_address;              /* A name is an address that has nothing at it yet. */
    bool may_have_releasers;              /* A lock that is wanted may have holders that it does not record. */
    bool sees_releasers;                  /* Those are counted as its holders. */
    bool wants_gil, wants_contended, wants_objects;
    bool has_new_code; /* The names of locks must be looked up again. */
    bool may_move;     /* A name led through a pointer. */
    bool awaits_gil;   /* It is a free-threaded Python, in which any import may yet turn the GIL on. */
    uint64_t selected_ns;
    uint64_t hurried_until_ns;           /* As last ordered. */
    uint64_t first_order_ns, settled_ns; /* On lock_ledger_clock(), or 0. */
};

/* A native lock may have the name of a runtime's global lock or event loop, and must not get its entry. */
static inline uint64_t lock_name_key(uint32_t name, enum lock_kind kind)
{
    return map_key_of_pair(lock_kind_is_global(kind) || lock_kind_is_loop(kind), name);
}

void image_locks_deinit(struct image_locks *locks);

struct process_image;

/* The ledger's part in the upkeep of an endless recording: see sampler/upkeep.h. */
void image_locks_forget_unused(struct process_image *image);
void image_locks_renumber(struct process_image *image, struct copier *copier);
