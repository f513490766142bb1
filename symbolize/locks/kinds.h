/* Tells what kind of lock something is: by its type, or failing that by its contents. */
#pragma once

#include "symbolize/locks/lock_finder.h"
#include "symbolize/locks/types.h"

enum {
    MUTEX_SIZE = 40,
    RWLOCK_SIZE = 56,
};

/* False if the type is not a lock. Otherwise fills in all but the name, for an object at `runtime_address`. */
bool lock_from_type(struct type type, uint64_t runtime_address, struct lock *lock);

/* For a relative of a lock that has no holder to find: what it is and why, to follow "NAME is". Otherwise NULL. */
const char *lock_type_objection(struct type type);

/* False unless glibc has a lock of that size which could hold what is there now. Fills in all but the name. */
bool lock_from_contents(pid_t tid, uint64_t runtime_address, uint64_t size, struct lock *lock);
