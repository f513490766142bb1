/* Gathers the tasks of an inspection. */
#pragma once

#include "profile/inspection.h"
#include "sampler/event.h"

/* From an EVENT_TASKS, or a capture of a thread that may be running one. The pipeline has made their stacks. */
void inspection_add_tasks(struct inspection *inspection, const struct event *event);

/* For when all has come: gives each task its thread, and sorts them. If threads were chosen, the tasks of the others
 * are dropped. */
void inspection_settle_tasks(struct inspection *inspection, bool are_threads_chosen);
