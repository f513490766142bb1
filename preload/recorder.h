/* Reports sampled allocations, and their release, to perfspy. No call here changes errno or allocates. */
#pragma once

#include "preload/blocks.h"

uint64_t recorder_now_ns(void);

/* Begins or ends a recording, if perfspy has asked for that. */
void recorder_follow_orders(void);

bool recorder_is_sampling(void);

/* In bytes. It is least for a program that allocates slowly and keeps little. */
uint64_t recorder_mean_distance(uint64_t now_ns);

void recorder_sample(void *block, size_t size, uint64_t weight, enum block_kind kind);
void recorder_free(void *block);

/* recorder_free() in two steps, for a call that may fail. The first returns a key, or 0 if the block was not sampled.
 * `kept` is the block if it lives on, and otherwise NULL. */
uint32_t recorder_detach(void *block);
void recorder_settle(uint32_t key, void *kept);

/* Returns whether a sampled mapping had any of those addresses. */
bool recorder_unmap(uintptr_t start, size_t size);

/* The program is about to exit. What it frees from now on is only its way out, and would hide every leak. */
void recorder_end(void);
