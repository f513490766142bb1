/* Compares the stacks of a lock's holders and waiters by their functions, whatever the lines. */
#pragma once

#include "profile/profile.h"

/* For each stack, the first one that differs from it only in lines. The caller frees it. */
uint32_t *stacks_without_lines(const struct profile *profile);

/* The stack that occurs most often, or STACK_EMPTY if there are none. */
uint32_t stacks_commonest(const uint32_t *stacks, size_t count);

/* The calls, from the root, that more than three quarters of the stacks share. If the stacks go on to different
 * callees, the last frame has no line. If they share nothing, it is the commonest stack. */
uint32_t stacks_mostly_shared(struct profile *profile, const uint32_t *stacks, size_t count);
