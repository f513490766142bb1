/* Keeps an endless recording's memory and open files from growing with its age. Whatever keeps a profile's ids, or
 * anything about a binary, from one event to the next registers here. */
#pragma once

#include "profile/edit/copier.h"
#include "symbolize/module.h"

/* Any of the functions may be NULL. */
struct upkeep_client {
    void *self;

    /* Lets go of what was out of use at the last call and still is, and marks the modules that it uses. No capture to
     * come refers to code that a backend last sent before `stale_ns`. */
    void (*forget_unused)(void *self, uint64_t stale_ns);

    /* The module is about to be closed. */
    void (*forget_module)(void *self, const struct module *module);

    /* The profile's ids change: each one that is kept must go through the copier. */
    void (*renumber)(void *self, struct copier *copier);
};

/* All zeros has no clients. They must outlive every call. */
typedef ARRAY(struct upkeep_client) upkeep;

static inline void upkeep_register(upkeep *clients, struct upkeep_client client)
{
    ARRAY_PUSH(clients, client);
}

/* Also closes the modules that no client marked. Returns whether there were any. */
bool upkeep_forget_unused(upkeep *clients, struct module_set *modules, uint64_t stale_ns);

/* Rebuilds the profile, which has just been cut, with only what is still referred to. All its ids change. */
void upkeep_renumber(const upkeep *clients, struct profile *profile);
