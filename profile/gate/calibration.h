/* Fixed loops of perfspy's own, timed beside each run. They show the machine's pace, whatever the program does. */
#pragma once

#include "profile/profile.h"

#define CALIBRATION_ANY_CPU (-1)

/* Each leans on another part of the machine, as a neighbour or a new CPU does not change them all alike. */
enum calibration_loop {
    CALIBRATION_CHAIN,    /* Arithmetic in which each step waits for the last: the clock rate. */
    CALIBRATION_PARALLEL, /* Independent steps: the share of the core that a sibling thread leaves. */
    CALIBRATION_BRANCHES, /* Jumps that cannot be predicted. */
    CALIBRATION_FAULTS,   /* Page faults: the kernel. */
    CALIBRATION_MEMORY,   /* Reads that miss the core's own caches. */
    CALIBRATION_LOOP_COUNT
};

struct calibration {
    double ms[CALIBRATION_LOOP_COUNT];
};

typedef ARRAY(struct calibration) calibration_list;

/* As snapshots spell them. Stored baselines rest on the work that each does, so that must never change. */
extern const char *const calibration_loop_names[CALIBRATION_LOOP_COUNT];

/* Runs them on that CPU if it may, which takes some 20 ms. It counts CPU time in CLOCK_MODE_CPU, and otherwise elapsed
 * time. */
struct calibration calibration_measure(enum clock_mode mode, int cpu);
