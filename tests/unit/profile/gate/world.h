/* Made-up runs for the gate, whose true changes are known. */
#pragma once

#include "base/memory.h"
#include "profile/gate/gate.h"

enum {
    TRIALS = 100
};

struct part {
    const char *frames; /* As for sketch_stack(). NULL ends a program. */
    double ms;
};

#define PROGRAM(...) ((const struct part[]){__VA_ARGS__, {0}})
#define OTHERS \
    {"main|parse", 100}, {"main|lookup", 120}, {"main|order", 80}, \
    { \
        "main|format", 60 \
    }
#define USUAL PROGRAM({"main|encode", 80}, OTHERS)

struct world {
    uint64_t random;
    bool is_interleaved;
    size_t looks;
    size_t runs;              /* 10 if it is 0. */
    double new_pace;          /* How many times longer the machine takes in the new runs; 1 if it is 0. */
    size_t old_runs;          /* As many as the new ones if it is 0. */
    double run_noise;         /* Of the machine's pace, from run to run. */
    double crowded_shares[2]; /* Of the old runs and the new: in these, each function is slower by its own factor. */
    size_t outlier_runs[2];   /* Of the old runs and the new: in the first so many, the first function takes twice as
                                 long. */
    double new_work;          /* How many times as much every function does in the new runs; 1 if it is 0. */
    double new_lost_share;    /* Of the new runs' samples. */
    bool lacks_calibrations;  /* In the old runs. */
    /* If set, loops are timed during the runs. A sibling thread, which the loops after a run miss, slows the mixed loop
     * by a random logarithm up to that of the side, and the program by this many times as much. */
    double sibling_slope, most_sibling[2];
    enum mode mode;
    const char *new_cpu;
    struct snapshot before, after;
    struct comparison comparison;
};

#define WORLD(name, ...) CLEANUP(world_deinit) struct world name = {.random = 1, .run_noise = 0.05, __VA_ARGS__}

void world_deinit(struct world *world);

/* Makes up runs of both programs, and compares them at a tolerance of 5%. */
enum verdict judge(struct world *world, const struct part *before, const struct part *after);

/* In how many of TRIALS it comes to that verdict. */
int count_verdicts(struct world *world, const struct part *before, const struct part *after, enum verdict verdict);

/* These look at the last comparison. */
const struct change *change_of(const struct world *world, const char *function);
bool blames_only(const struct world *world, const char *function);
bool has_note(const struct world *world, const char *part);
