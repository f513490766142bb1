/* Keeps each thread's name up to date, and with it whether --thread wants the thread. */
#pragma once

#include "sampler/pipeline/pipeline.h"

/* A name that the program gave it goes before the kernel's. `kernel_name` is a capture's, or NULL without one. */
void pipeline_name_thread(struct pipeline *pipeline, struct process_image *image, pid_t tid, const char *kernel_name,
                          uint64_t ts_ns);

/* For an event source: the entry that the thread's samples have too, with its name. False if --thread leaves it out. */
bool pipeline_find_thread(struct pipeline *pipeline, struct process_image *image, pid_t tid, uint64_t ts_ns,
                          uint32_t *entry);

/* `name` is a string of the profile. */
void pipeline_rename_thread(struct pipeline *pipeline, struct process_image *image, pid_t tid, uint32_t name);

/* The string for the kernel's name of a process or thread, less any arguments that a title put in it. */
uint32_t pipeline_add_name(struct pipeline *pipeline, pid_t pid, const char *kernel_name);
