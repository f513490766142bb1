/* The way to the heap library in one process, for as long as that runs one program. See preload/wire.h. */
#pragma once

#include "base/error.h"
#include "preload/wire.h"
#include "sampler/runtime.h"

typedef ARRAY(uint8_t) heap_bytes;

struct heap_link {
    int memory_fd; /* It stays with that program's memory. -1 if there is no link. */
    uint64_t descriptor_address;
    struct heap_descriptor descriptor;
    uint64_t session, tail, lost_bytes;
};

/* Finds the library through any live thread, and changes nothing. The error's code is ENOENT if it is not loaded,
 * EAGAIN if it has not started, EPROTO if it is of another version, and EBUSY if another perfspy has it. */
MUST_CHECK struct error *heap_link_open(struct heap_link *link, pid_t tid);

/* The session that the library has been asked for, or 0. */
uint64_t heap_link_session(const struct heap_link *link);

void heap_link_begin(struct heap_link *link, uint64_t session, const char *invitation, bool follows_children);
void heap_link_order(const struct heap_link *link, const struct heap_orders *orders);
void heap_link_describe_runtime(const struct heap_link *link, const struct runtime_instance *instance);

/* Replaces `records` with those that are new, and adds what the library has had to drop since to `lost_bytes`. False if
 * the program has gone. */
bool heap_link_drain(struct heap_link *link, heap_bytes *records, uint64_t *lost_bytes);

/* Gives back the room of those records. A process that is about to exit waits for that. */
void heap_link_release(const struct heap_link *link);

/* Leaves the library dormant, if it was woken. Accepts one that is not open. */
void heap_link_close(struct heap_link *link);
