/* How each kind of lock is recognised and read in a process. A kind is a row with a file of its own in protocols/, and
 * a row of traits in profile/lock_kind.c. A runtime recognises and reads its own locks, so their rows are empty. */
#pragma once

#include "symbolize/locks/glibc.h"
#include "symbolize/locks/lock_finder.h"
#include "symbolize/locks/waits/futex.h"

struct type;

/* A kind leaves out the members that do not apply to it. */
struct lock_protocol {
    uint32_t size;       /* In bytes. 0 if each lock has its own `word_size`, or is not in the process's memory. */
    uint32_t futex_span; /* Its waiters sleep on futexes within this many bytes of its start. */

    /* Whether an object of that type is such a lock. `lock` has the object's address, and gets any other details. */
    bool (*from_type)(const struct type *type, struct lock *lock);
    /* Whether such a lock could have those contents. This is all that there is to go by without debug data. */
    bool (*could_be)(const union lock_words *words);
    /* The address of the held lock that the futex is part of, or 0. */
    uint64_t (*from_futex)(const struct futex_clues *futex);

    /* For HOLDER_OWNER_FIELD: the owner's thread id or 0, and the offset of the field, which the owner writes only to
     * release the lock. bpf/locks.h needs a case for the kind too, as BPF cannot call through a pointer. */
    uint32_t (*owner)(const union lock_words *words);
    uint32_t owner_offset;
    /* Whether releasing the lock now would wake a waiter. NULL if it always would. */
    bool (*wakes_on_release)(const union lock_words *words);
};

const struct lock_protocol *lock_protocol(enum lock_kind kind);

/* These ask each kind in turn, and fill in all of `lock` but its name, if they find one. */
bool lock_from_type(const struct type *type, uint64_t runtime_address, struct lock *lock);
bool lock_from_contents(pid_t tid, uint64_t runtime_address, uint64_t size, struct lock *lock);
bool lock_from_futex(const struct futex_clues *futex, struct lock *lock);

struct lock_owner {
    pid_t inner_tid; /* In its own PID namespace. 0 if the lock is free, cannot be read or has no owner field. */
    bool wakes_on_release;
};

struct lock_owner lock_read_owner(struct remote_cache *memory, enum lock_kind kind, uint64_t runtime_address);

/* For a type that is used like a lock but has no holder to find: what it is and why, to follow "NAME is". Or NULL. */
const char *lock_type_objection(const struct type *type);

/* The name of the file lock that a thread waits for in `call` on that descriptor, for the caller to free. */
char *file_lock_name(pid_t tid, const char *call, int fd);
