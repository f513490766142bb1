/* Lines up the functions of two snapshots, so that what a rebuild moved about is compared with itself.
 *
 * A unit is what the gate compares: a function of both snapshots, under its old and its new name. A one-sided function
 * is in only one snapshot, perhaps because it was inlined in the other. Its time is counted in its callers' units. */
#pragma once

#include "profile/side.h"
#include "profile/snapshot/snapshot.h"

/* A one-sided function, and the mean time that it adds to a unit. */
struct one_sided {
    const char *name; /* Or NULL. */
    double ms;
};

struct unit {
    const char *names[SIDE_COUNT]; /* NULL on a side that lacks it. */
    double *ms[SIDE_COUNT];        /* In each run. */
    double mean_ms[SIDE_COUNT];
    struct one_sided one_sided[SIDE_COUNT]; /* The largest of those that are counted in it. */
};

/* One unit calls another. */
struct call {
    uint32_t caller, callee;
    double ms[SIDE_COUNT]; /* The callee's mean own time in these calls. */
};

/* It points into the snapshots. */
struct matching {
    const struct snapshot *snapshots[SIDE_COUNT];
    ARRAY(struct unit) units;
    struct unit whole; /* The sum of the units. */
    ARRAY(struct call) calls;
};

void matching_init(struct matching *matching, const struct snapshot *before, const struct snapshot *after);
void matching_deinit(struct matching *matching);

static inline bool matching_counts_cpu_time(const struct matching *matching)
{
    return mode_counts_cpu_time(matching->snapshots[SIDE_NEW]->mode);
}

/* Makes a unit with no time in any run. */
void unit_init(struct unit *unit, const struct matching *matching);
void unit_deinit(struct unit *unit);

/* Adds the times of `part`. */
void unit_add(struct unit *unit, const struct unit *part, const struct matching *matching);
