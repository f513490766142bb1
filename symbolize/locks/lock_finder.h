/* Finds locks in a running process by the names that its source code gives them, and names those found by address.
 * `space` is what the process has mapped, and `tid` is any of its live threads. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "profile/lock_kind.h"
#include "symbolize/address_space.h"

/* How the names of locks with no symbol begin. */
#define LOCK_BY_FUNCTION_PREFIX "lock@"
#define SEMAPHORE_BY_FUNCTION_PREFIX "semaphore@"
#define SEMAPHORE_SET_PREFIX "semaphore set "

struct lock {
    uint64_t runtime_address; /* Of the pthread object or the word itself, not of what wraps it. */
    enum lock_kind kind;
    /* Of an ownerless lock: 1, 2, 4 or 8. Of a LOCK_OBJECT: 1 for a PyMutex, and 4 for a semaphore. For LOCK_OTHER,
     * see lock_resolve(). */
    uint32_t word_size;
    uint64_t free_value; /* Of an ownerless lock: what its word is while nobody holds it. */
    bool is_unsure;      /* There was no debug data: it merely has the size and contents of a lock. */
    char *name;          /* As the user would type it: "g_cache", "shards[3].mu", "0x7f3c5e001040". */
    /* Of a LOCK_OBJECT that records its owner: where that thread's pthread_t is, which is 0 while the lock is free. */
    uint64_t owner_address;
};

typedef ARRAY(struct lock) lock_list;

void lock_list_deinit(lock_list *locks);

/* Keeps what it learns of each module, so asking again is cheap. */
struct lock_finder;

struct lock_finder *lock_finder_new(void);
void lock_finder_free(struct lock_finder *finder);

/* For a module that is about to be closed. */
void lock_finder_forget_module(struct lock_finder *finder, const struct module *module);

/* Appends the locks that `name` stands for: "db_mutex", "app::Cache::lock", "server.cache->lock", "shards[3].mu",
 * "shards[*].mu", a glob such as "g_*", an address, or a symbol or a module with an offset. Members need DWARF.
 * Where only a waiter could tell what is there, the lock is LOCK_OTHER, and stands for any futex within its
 * `word_size`. `may_move` is set if the way there led through a pointer, whether or not it got to the end.
 *
 * The error's code says what was wrong:
 *   ENOENT   nothing has that name, and the hint lists the nearest ones
 *   EAGAIN   a pointer on the way is null or unreadable, for now
 *   EINVAL   it is not a lock (the message gives its type), or not one that we can read, or the name is malformed */
MUST_CHECK struct error *lock_resolve(struct lock_finder *finder, const struct address_space *space, pid_t tid,
                                      const char *name, lock_list *locks, bool *may_move);

/* Appends each mutex and rwlock in a global or static variable, or in a member or element of one. */
void lock_list_globals(struct lock_finder *finder, const struct address_space *space, pid_t tid, lock_list *locks);

/* The name of the lock at that address, for the caller to free: its path from a global, or else "symbol+0x10", or
 * without a symbol "module+0x4040", or else the address. lock_resolve() takes each of them. */
char *lock_name_at(struct lock_finder *finder, const struct address_space *space, uint64_t runtime_address,
                   enum lock_kind kind, bool *has_symbol);

/* Whether only a waiter can lead to the lock of that name: "lock@lookup", "flock PATH" and the like. */
bool lock_name_needs_waiter(const char *name);

/* Whether the name has an address, an offset, a "::" or a "->", as that of no runtime's object does. */
bool lock_name_is_only_native(const char *name);

/* Whether a module's own symbols have the variable that the name starts with. It loads no debug data. */
bool lock_name_has_symbol(struct lock_finder *finder, const struct address_space *space, const char *name);

/* Whether what the user has typed stands for the lock that has that name. "lock@lookup" covers "lock@lookup#2". */
bool lock_name_covers(const char *pattern, const char *name);

/* "lock@lookup" for "lock@lookup#2". The caller frees it. */
char *lock_name_without_number(const char *name);
