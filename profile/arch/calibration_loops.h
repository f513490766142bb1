/* The calibration loops. They are in assembly, so that every build of perfspy does the same work. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* `steps` is above 0 in each. */
void arch_run_chain(uint64_t steps);
void arch_run_parallel(uint64_t steps);
void arch_run_branches(uint64_t steps);

/* Writes a zero at every `stride` bytes. */
void arch_touch_pages(void *memory, size_t size, size_t stride);

/* Each address depends on the last read. The memory is all zeros, and its size a power of two. */
void arch_read_at_random(const void *memory, size_t size, uint64_t steps);
