/* Samples the tasks of one process on the wall clock, within a small share of a CPU however many they are. The process
 * is not stopped, so this is the same in both backends. */
#pragma once

#include "sampler/event.h"

struct backend_context;
struct followed_process;
struct task_sampler;

/* For each regular sweep of the process, which stands for `weight` periods. Does what the options ask for. */
void task_sampler_tick(struct backend_context *context, struct followed_process *process, uint32_t weight,
                       event_list *events);

/* Sets the task of a capture that has only just been made, if the options ask for that and it has one. */
void task_sampler_place(struct backend_context *context, struct followed_process *process, struct event *event);

/* Accepts NULL. */
void task_sampler_free(struct task_sampler *sampler);
