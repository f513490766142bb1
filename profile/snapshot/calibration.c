#include "profile/snapshot/calibration.h"

#include <sched.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/memory.h"
#include "profile/arch/calibration_loops.h"

/* Each loop takes about 4 ms on a recent CPU. */
enum {
    CHAIN_STEPS = 3000000,
    PARALLEL_STEPS = 3000000,
    BRANCH_STEPS = 1000000,
    MEMORY_STEPS = 50000,
    MEMORY_BYTES = 8 << 20,
    PAGE_BYTES = 4096
};

const char *const calibration_loop_names[] = {
    [CALIBRATION_CHAIN] = "chain",
    [CALIBRATION_PARALLEL] = "parallel",
    [CALIBRATION_BRANCHES] = "branches",
    [CALIBRATION_FAULTS] = "faults",
    [CALIBRATION_MEMORY] = "memory",
    [CALIBRATION_CHAIN_DURING] = "chain-during",
    [CALIBRATION_MIXED_DURING] = "mixed-during",
};

struct stopwatch {
    clockid_t clock;
    uint64_t last_ns;
};

static double lap_ms(struct stopwatch *watch)
{
    uint64_t start_ns = watch->last_ns;
    watch->last_ns = clock_read_ns(watch->clock);
    return (double)(watch->last_ns - start_ns) / NS_PER_MS;
}

static void time_loops(clockid_t clock, struct calibration *calibration)
{
    AUTO_FREE char *block = must_alloc(MEMORY_BYTES + PAGE_BYTES);
    char *memory = block + -(uintptr_t)block % PAGE_BYTES;
    /* Every page must fault, and read as zeros. Whether a huge one is free would be a matter of luck. */
    madvise(memory, MEMORY_BYTES, MADV_NOHUGEPAGE);
    madvise(memory, MEMORY_BYTES, MADV_DONTNEED);

    struct stopwatch watch = {clock, clock_read_ns(clock)};
    arch_run_parallel(PARALLEL_STEPS);
    calibration->ms[CALIBRATION_PARALLEL] = lap_ms(&watch);
    arch_run_chain(CHAIN_STEPS);
    calibration->ms[CALIBRATION_CHAIN] = lap_ms(&watch);
    arch_run_branches(BRANCH_STEPS);
    calibration->ms[CALIBRATION_BRANCHES] = lap_ms(&watch);
    arch_touch_pages(memory, MEMORY_BYTES, PAGE_BYTES);
    calibration->ms[CALIBRATION_FAULTS] = lap_ms(&watch);
    arch_read_at_random(memory, MEMORY_BYTES, MEMORY_STEPS);
    calibration->ms[CALIBRATION_MEMORY] = lap_ms(&watch);
}

/* Tells whether the thread has moved, and so must be given `allowed` back. */
static bool move_to(int cpu, cpu_set_t *allowed)
{
    if (cpu < 0 || sched_getaffinity(0, sizeof *allowed, allowed) != 0)
        return false;
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET((size_t)cpu, &only);
    return sched_setaffinity(0, sizeof only, &only) == 0;
}

int calibration_count_loops(const calibration_list *calibrations)
{
    if (ARRAY_ANY(calibration, calibrations, calibration->ms[CALIBRATION_CHAIN_DURING] == 0))
        return CALIBRATION_AFTER_COUNT;
    return calibrations->count ? CALIBRATION_LOOP_COUNT : 0;
}

void calibration_measure(enum mode mode, int cpu, struct calibration *calibration)
{
    cpu_set_t allowed;
    bool has_moved = move_to(cpu, &allowed);
    time_loops(mode_counts_cpu_time(mode) ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, calibration);
    if (has_moved)
        sched_setaffinity(0, sizeof allowed, &allowed);
}
