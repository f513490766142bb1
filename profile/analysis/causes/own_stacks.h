/* Finds where in the program's own code a thread waits or works. */
#pragma once

#include "profile/profile.h"

/* By stack: that stack without the runtime's frames at its leaf, or all of it if it has no others. The caller frees it.
 */
uint32_t *own_stacks_find(const struct profile *profile);
