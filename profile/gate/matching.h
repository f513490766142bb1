/* Lines up the functions of two snapshots, so that what a rebuild moved about is compared with itself.
 *
 * A renamed function is one unit. A function that only one snapshot has, perhaps because it was inlined in the other,
 * is counted in its callers. */
#pragma once

#include "profile/side.h"
#include "profile/snapshot/snapshot.h"

/* A function that only one side has, and the mean time that it adds to a unit. */
struct guest {
    const char *name; /* Or NULL. */
    double ms;
};

struct unit {
    const char *names[SIDE_COUNT]; /* NULL on a side that lacks it. */
    double *ms[SIDE_COUNT];        /* In each run. */
    double mean_ms[SIDE_COUNT];
    struct guest guests[SIDE_COUNT]; /* The largest. */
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
    struct unit whole; /* Their sum. */
    ARRAY(struct call) calls;
};

void matching_init(struct matching *matching, const struct snapshot *before, const struct snapshot *after);
void matching_deinit(struct matching *matching);

/* One with no time. */
void unit_init(struct unit *unit, const struct matching *matching);
void unit_deinit(struct unit *unit);

/* Adds the times of `part`. */
void unit_add(struct unit *unit, const struct unit *part, const struct matching *matching);
