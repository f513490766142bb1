/* Gives the locks that are objects of a runtime the names that its source has for them. Listing them means searching
 * the process's heap, so that is done only once such a lock is met, and takes a small share of our time. */
#pragma once

#include "base/map.h"
#include "sampler/pacer.h"
#include "symbolize/locks/lock_finder.h"

struct known_lock;
struct lock_ledger;
struct process_image;

/* Of one process. All zeros is none. */
struct object_names {
    lock_list locks;       /* The last listing. */
    struct map by_address; /* Into `locks`. */
    struct map numbers;    /* By a hash of a name, how many locks have it; and with a lock's address, which it is. */
    uint64_t listing;      /* How many there have been. */
    uint64_t refresh_ns;   /* When to list again even if no lock is new, as an address may pass to another lock. */
    struct pacer pacer;
};

void object_names_deinit(struct object_names *names);

/* For each sight of such a lock. It keeps the name that it has if no object is found at its address. */
void object_names_see(struct lock_ledger *ledger, struct process_image *image, struct known_lock *lock,
                      uint64_t address);

/* Numbers the locks that share a name. One with a name to itself needs no number, and so keeps its entry in the profile
 * when the program replaces it. */
void object_names_number(struct object_names *names, lock_list *locks);
