/* One process whose heap is recorded, through each program that it runs. */
#pragma once

#include "sampler/capture/heap/link.h"
#include "sampler/capture/heap/records.h"
#include "sampler/capture/ptrace/maps_watch.h"

/* What the processes of one recording share. */
struct heap_session {
    struct backend_context *context;
    uint64_t id;
    bool is_paused;
    heap_bytes records; /* Room to read into. */
};

struct heap_process {
    struct heap_session *session;
    struct followed_process *process;
    struct heap_link link;
    struct heap_reader reader;
    struct maps_watch maps;
    uint64_t code_size;  /* Its bytes of code when its mappings were last read. */
    bool knows_runtime;  /* The library has been told of it. */
    bool awaits_program; /* The last one has gone, and the pipeline has yet to hear of the next. */
    uint64_t unlinked_ns, next_try_ns;
};

struct heap_process *heap_process_new(struct heap_session *session, struct followed_process *process);
void heap_process_free(struct heap_process *heap);

static inline bool heap_process_is_linked(const struct heap_process *heap)
{
    return heap->link.memory_fd >= 0;
}

/* Wakes its library. The errors are those of heap_link_open(). */
MUST_CHECK struct error *heap_process_link(struct heap_process *heap);

/* Tells the library whether to sample. */
void heap_process_order(const struct heap_process *heap);

/* Queues what the library has recorded. Without a link, it tries for one now and then, or at once if `has_knocked`. */
void heap_process_visit(struct heap_process *heap, bool has_knocked);

/* For a process that has exited. */
void heap_process_bury(struct heap_process *heap);
