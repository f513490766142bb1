/* Gets hold of the very file that a process has mapped, though it be deleted, replaced, or in a container. */
#pragma once

#include "sampler/event.h"
#include "sampler/target/maps.h"

/* An EVENT_MAPPING whose file is not open yet. */
struct event *mapped_file_event(uint64_t ts_ns, pid_t pid, pid_t tid, const struct maps_entry *entry);

/* Opens the event's file and root directory, if there is any way to. Call it soon: some ways need the process alive. */
void mapped_file_open(struct event *event);

/* An EVENT_CODE_LISTING of mappings that have just been read, beginning at `read_ns`. */
struct event *mapped_file_listing(uint64_t read_ns, pid_t pid, const struct maps *maps);

/* The runtime that the process has loaded, one that can be read if there is such a one; or none. */
struct runtime_instance mapped_file_find_runtime(struct runtime_binaries *binaries, pid_t pid);
