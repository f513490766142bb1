/* Keeps each thread's name up to date, and with it whether --thread wants the thread. */
#pragma once

#include "sampler/pipeline/process_table.h"

/* Updates the thread's name. One that the program gave it wins over the kernel's. `kernel_name` is from a capture, or
 * NULL if there is none. */
void thread_naming_update(struct process_table *table, struct process_image *image, pid_t tid, const char *kernel_name,
                          uint64_t ts_ns);

/* For an event source: sets `entry` to the thread's index in the profile. False if --thread leaves it out. */
bool thread_naming_find_entry(struct process_table *table, struct process_image *image, pid_t tid, uint64_t ts_ns,
                              uint32_t *entry);

/* `name` is a string of the profile. */
void thread_naming_rename(struct process_table *table, struct process_image *image, pid_t tid, uint32_t name);

/* The string for the kernel's name of a process or thread, less any arguments that a title put in it. */
uint32_t thread_naming_add_kernel_name(struct process_table *table, pid_t pid, const char *kernel_name);
