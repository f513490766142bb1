/* Follows each sampled block until it is freed, and writes the profile's log of the heap. */
#pragma once

#include "sampler/pipeline/process_image.h"
#include "sampler/target/scope.h"

/* Set the first two, and leave the rest zero. */
struct heap_ledger {
    const struct scope *scope;
    struct profile *profile;
    struct map heaps;                      /* By pid. */
    ARRAY(struct process_heap *) departed; /* Of children that have just exited. */
};

void heap_ledger_register(struct heap_ledger *ledger, upkeep *clients);
void heap_ledger_deinit(struct heap_ledger *ledger);

/* `sample` has the block's time, weight, thread and stack. */
void heap_ledger_add(struct heap_ledger *ledger, const struct process_image *image, struct heap_block block,
                     const struct sample *sample);

/* For an EVENT_FREE, EVENT_PROGRAM or EVENT_EXIT. */
void heap_ledger_release(struct heap_ledger *ledger, const struct event *event);

/* Brings the counters of live bytes up to date. */
void heap_ledger_end_batch(struct heap_ledger *ledger, uint64_t now_ns);
