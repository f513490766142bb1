/* Runs the walk of bpf/runtimes/python/ in user space. See struct runtime for what each call promises. */
#pragma once

#include "sampler/runtime.h"

void python_read_thread(const struct runtime_instance *instance, const struct runtime_reading *reading,
                        struct event *event, uint64_t stack_start, uint64_t *state);
void python_name_unread_code(const struct runtime_instance *instance, const struct runtime_reading *reading,
                             struct event *event, pid_t tid);
