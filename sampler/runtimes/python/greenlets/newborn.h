/* Finds the greenlets that were made last, however large the heap is. The garbage collector keeps objects in lists,
 * by generation, and appends to them. So the newest objects that are still alive are at the ends. */
#pragma once

#include "sampler/runtimes/python/greenlets/library.h"

/* Is given the address of a greenlet's body, which may be stale. */
typedef void greenlet_visitor(void *context, uint64_t body);

/* Visits them from the newest on, among a few thousand objects at most. Each object takes one of `steps_left`, which
 * the visitor may change. A free-threaded build has no such lists. */
void greenlet_visit_newborn(const struct greenlet_layout *layout, const struct task_reading *reading,
                            greenlet_visitor *visit, void *context, size_t *steps_left);
