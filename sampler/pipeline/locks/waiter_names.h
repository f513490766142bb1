/* What a lock gets from the threads that are seen waiting for it: a name that is the same in the next run if it has no
 * symbol, and its selection by a name that could not be looked up beforehand. */
#pragma once

#include "sampler/pipeline/locks/ledger.h"

/* Whether the stack of a thread that waits for the lock, which may be NULL for a new one, could matter. */
bool waiter_names_need_stack(const struct lock_ledger *ledger, const struct process_image *image,
                             const struct known_lock *lock);

/* The user's name that stands for any futex at that address, whatever it is part of; or NULL. */
const struct lock *waiter_names_find_range(const struct process_image *image, uint64_t address);

/* `thread` waits for `lock`. `kernel_name` is that of an object in the kernel, or NULL. */
void waiter_names_see(struct lock_ledger *ledger, struct process_image *image, struct known_lock *lock,
                      const struct known_thread *thread, uint64_t address, const char *kernel_name);
