/* Copies a thread that stands still, being stopped or off its CPU: its interpreted frames, and the used part of its
 * stack.
 */
#pragma once

#include "sampler/capture/backend.h"
#include "symbolize/remote_cache.h"

/* One for each process. All zeros is a new one. */
struct thread_reader {
    struct remote_cache cache;
    struct map sent_code; /* Fingerprints. */
    uint64_t cleared_ns;  /* All of those were sent after this. */
};

/* What a runtime needs in order to read through it. */
struct runtime_reading thread_reader_begin(struct thread_reader *reader, struct backend_context *context);

/* Completes a capture that has its ids, registers and pthread_t. `runtime_state` is for this to keep between the
 * captures of one thread, and starts as 0. New interpreted code goes straight into the queue. */
void thread_reader_read(struct thread_reader *reader, struct backend_context *context, struct event *event,
                        uint64_t stack_start, uint64_t *runtime_state);

/* For a capture of a runtime by BPF, which cannot fault a page in: names the interpreted frames that it could not, and
 * pages in what else it missed for the sake of the next capture. Call it before the capture goes into the queue. */
void thread_reader_fill_gaps(struct backend_context *context, const struct followed_process *process,
                             struct event *event);

void thread_reader_deinit(struct thread_reader *reader);
