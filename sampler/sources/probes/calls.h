/* Pairs one process's hits into spans. A call is known by its stack pointer, which is the same at its entry as at the
 * return that ends it, whichever function that is in. */
#pragma once

#include "sampler/pipeline/event_source.h"
#include "sampler/sources/probes/inbox.h"

/* Set the first two, and leave the rest zero. */
struct calls {
    struct source_context *context;
    struct process_image *image;
    struct map stacks; /* The open calls, by tid or goroutine. */
};

void calls_add_hit(struct calls *calls, const struct hit *hit);

/* For a profile whose ids change. */
void calls_renumber(struct calls *calls, struct copier *copier);

/* Ends those that are open, and leaves nothing to release. */
void calls_end_all(struct calls *calls, uint64_t ts_ns);
