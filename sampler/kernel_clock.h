/* BPF programs and perf events give times on the kernel's own CLOCK_MONOTONIC. In a time namespace, ours is offset from
 * that, so every time that comes from either must be converted. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

uint64_t kernel_clock_to_ours(uint64_t kernel_ns);

/* How far the process's CLOCK_MONOTONIC is ahead of ours. */
int64_t kernel_clock_offset_of(pid_t pid);
