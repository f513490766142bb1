/* Makes the stacks and samples of tasks. A task's stack starts at its kind's marker, goes through the tasks that await
 * it, and ends with its own frames, whether it is suspended or a thread is running it. */
#pragma once

#include "sampler/pipeline/samples.h"

/* For an EVENT_TASKS. `image` may be NULL. */
void task_samples_add(struct sample_maker *maker, struct process_image *image, struct event *event);

/* For a capture that has a task: names it in `made`, and if tasks are sampled, takes the event loop's frames out from
 * under the task's. */
void task_samples_place(struct sample_maker *maker, struct process_image *image, struct capture *capture,
                        struct made_stack *made);

/* Says how to read the widths, and what is missing. */
void task_samples_add_notes(struct sample_maker *maker);
