/* Remembers which parents the tasks or greenlets that start in each function have had.
 *
 * eBPF does not stop the thread that it captures, so a task whose steps are short has moved on before it can be read.
 * The capture still shows the function that the task started in. */
#pragma once

#include "base/map.h"
#include "sampler/event.h"

/* All zeros is nothing known. */
struct origins {
    struct map by_root; /* By the fingerprint of a task's outermost code. */
    struct map runners; /* The fingerprints of code that has been seen just under a running task's. */
};

/* `root` is the task's outermost frame, and the `count` items after it are those of its parents. */
void origins_add(struct origins *origins, const struct runtime_item *root, size_t count);

/* How many of the capture's innermost frames are those of a task that started in that code, or 0 if it has no such
 * frame. */
uint32_t origins_match(struct origins *origins, const struct capture *capture, uint64_t root);

/* Fills in a running task as late: with the parents that nearly all that started in that code have had, or else as
 * truncated. */
void origins_recall_root(const struct origins *origins, uint64_t root, struct task *task);

/* The same for the task in the capture, if that shows one with more than `least_count` frames. */
bool origins_recall(const struct origins *origins, const struct capture *capture, uint32_t least_count,
                    struct task *task);

void origins_deinit(struct origins *origins);
