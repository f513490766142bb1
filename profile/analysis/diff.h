/* What changed from one profile to another, function by function. It passes no judgement: that takes many runs. */
#pragma once

#include "base/error.h"
#include "profile/analysis/call_graph.h"

enum presence {
    PRESENCE_BOTH,
    PRESENCE_NEW,
    PRESENCE_GONE,
    PRESENCE_RENAMED
};

/* The amounts are in the diff's unit, by side. */
struct diff_row {
    const char *name;     /* Its label: the new one, if it has two. */
    const char *old_name; /* NULL unless it was renamed. */
    enum presence presence;
    double self[SIDE_COUNT], total[SIDE_COUNT];
};

struct diff {
    /* The two profiles as identity_add_stacks() sums them, with labels for names, and in "ms" if both tell their time.
     * The new one has the diff's notes. */
    struct profile sums[SIDE_COUNT];
    double totals[SIDE_COUNT]; /* Of the sums. */
    bool is_normalized;        /* The rows' unit is percent of their side's total. Otherwise it is that of the sums. */
    ARRAY(struct diff_row) rows; /* The greatest change in self weight first, up or down; then in total weight. */
};

/* Fails if the two profiles do not count the same thing, unless one has no samples. It empties both, and keeps no
 * pointer into them. Call diff_deinit() even if this fails. */
MUST_CHECK struct error *diff_init(struct diff *diff, struct profile *before, struct profile *after, bool normalizes);
void diff_deinit(struct diff *diff);

/* What the old sum's weights are multiplied by to compare them with the new one's. */
double diff_old_scale(const struct diff *diff);

/* Of `self`, `total` or `totals`: new less old, and 0 where that is only an error of rounding. */
double diff_change(const double *amounts);
