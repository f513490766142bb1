/* Fixed loops of perfspy's own, timed beside each run. They show the machine's speed, whatever the program does. */
#pragma once

#include "profile/profile.h"

#define CALIBRATION_ANY_CPU (-1)

/* Each depends on another part of the machine, as other programs or a new CPU do not change them all alike. */
enum calibration_loop {
    CALIBRATION_CHAIN,    /* Arithmetic in which each step waits for the last: the clock rate. */
    CALIBRATION_PARALLEL, /* Independent steps: the share of the core that a sibling thread leaves. */
    CALIBRATION_BRANCHES, /* Jumps that cannot be predicted. */
    CALIBRATION_FAULTS,   /* Page faults: the kernel. */
    CALIBRATION_MEMORY,   /* Reads that miss the core's own caches. */
    /* The loops above run after the command. These run in eBPF's timer while it does, under the same conditions. */
    CALIBRATION_CHAIN_DURING,
    CALIBRATION_MIXED_DURING,
    CALIBRATION_LOOP_COUNT,
    CALIBRATION_AFTER_COUNT = CALIBRATION_CHAIN_DURING
};

/* A loop in the timer takes under a microsecond, so its figure is for this many. */
#define CALIBRATION_TIMES_DURING 10000

struct calibration {
    double ms[CALIBRATION_LOOP_COUNT]; /* 0 for a loop that was not timed. */
};

typedef ARRAY(struct calibration) calibration_list;

/* The loops' names in snapshots. Stored baselines rest on the work that each loop does, so that must never change. */
extern const char *const calibration_loop_names[CALIBRATION_LOOP_COUNT];

/* How many of the loops, from the first, every run has a time for. */
int calibration_count_loops(const calibration_list *calibrations);

/* Times the loops that follow a run, on that CPU if it may, which takes some 20 ms. They are timed in CPU time if the
 * mode counts that, and otherwise in elapsed time. */
void calibration_measure(enum mode mode, int cpu, struct calibration *calibration);
