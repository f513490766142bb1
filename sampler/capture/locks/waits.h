/* Tells from the system call that a thread sleeps in, and from the memory around a futex, what it waits for. */
#pragma once

#include "sampler/capture/locks/lock_table.h"

/* Fills in the capture's `wait` and `wait_kind`, and has the table watch a contended lock if it wants those. To follow
 * a lock_table_begin_reading(). */
void waits_read(struct lock_table *table, const struct runtime_instance *runtime, struct event *event);
