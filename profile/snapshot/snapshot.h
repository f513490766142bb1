/* What several runs of one command cost, in a form that can be compared with another build's. Times are milliseconds.
 * Names are identities (see profile/names/identity.h). */
#pragma once

#include "profile/snapshot/calibration.h"

#define SNAPSHOT_MAX_RUNS 1000

/* How it was measured. Each is printable, never NULL, has no absolute path, and is freed with the snapshot. */
struct snapshot_facts {
    char *command;
    char *options; /* Those that change what is measured, as they would be typed. It may be empty. */
    char *locks;   /* The chosen locks, sorted and with spaces between. It may be empty. */
    char *backend;
    char *cpu;    /* The model. */
    char *system; /* The kernel and the number of CPUs. */
};

struct snapshot_function {
    char *name;
    double *own_ms; /* In each run: its self time, and that of the runtime functions that it calls. */
};

typedef ARRAY(struct snapshot_function) snapshot_function_list;

struct snapshot {
    struct snapshot_facts facts;
    enum mode mode;
    enum lock_role lock_role;
    uint32_t rate_hz;
    size_t run_count;
    bool has_short_names;              /* As in a file of version 1, where namesakes are one function. */
    uint64_t lost, truncated, guessed; /* Samples, over all runs. */

    calibration_list calibrations; /* One for each run; or none, as in a file of version 1. */

    /* Sorted by strcmp(), each name once. In each run they add up to the whole. */
    snapshot_function_list functions;

    /* The mean of the runs, with runtime frames too, as identity_add_stacks() makes it. Its weights are in ms. */
    struct profile stacks;
};

/* Makes an empty snapshot. Its facts are NULL until they are set. */
void snapshot_init(struct snapshot *snapshot);
void snapshot_deinit(struct snapshot *snapshot);

/* Adds a function with no time in any run, and returns its index. */
uint32_t snapshot_add_function(struct snapshot *snapshot, const char *name);

/* Call it once all functions have been added. */
void snapshot_sort_functions(struct snapshot *snapshot);

/* The function with that name, or NULL. */
const struct snapshot_function *snapshot_find(const struct snapshot *snapshot, const char *name);

/* The mean time of a run. */
double snapshot_total_ms(const struct snapshot *snapshot);

/* The number of samples in all the runs, without those that were lost. */
double snapshot_sample_count(const struct snapshot *snapshot);

/* Such as "CPU time" or "time holding gil", for the caller to free. Snapshots that differ in this count different
 * things. */
char *snapshot_describe_clock(const struct snapshot *snapshot);

/* The end of its options, from the first --focus, --ignore or --span; or "". Snapshots that differ in this measure
 * different parts of a program. */
const char *snapshot_filters(const struct snapshot *snapshot);
