/* A running fixture, and a finder to ask about it. A test has one at a time. */
#pragma once

#include "base/memory.h"
#include "support/process.h"
#include "symbolize/locks/lock_finder.h"

struct target {
    struct process process;
    const char *truth;
    struct module_set modules;
    struct address_space space;
    struct lock_finder *finder;
    lock_list locks; /* The last answer. */
    bool may_move;
};

/* Skips the test if the fixture's compiler is not installed. */
struct target target_start(const char *fixture);
void target_stop(struct target *target);

#define TARGET CLEANUP(target_stop) struct target

/* The address that the fixture printed for that name. */
uint64_t target_truth(const struct target *target, const char *name);

/* The name must resolve. Gives the names of its locks, sorted, with spaces between. */
const char *target_resolve(struct target *target, const char *name);

/* The same for lock_list_globals(), with a space at each end too. */
const char *target_list(struct target *target);

/* The name must stand for just the lock that the fixture printed as `true_name`, and give it that name. */
struct lock assert_finds(struct target *target, const char *name, const char *true_name, enum lock_kind kind);

/* `text` must be in the error's message or hint. */
void assert_refuses(struct target *target, const char *name, int code, const char *text);
