/* Decides whether a function got slower between two snapshots, by a t-test on the logarithms of its times in each run.
 * docs/internals/gate.md has the rule, and the reasons for it. */
#pragma once

#include "base/error.h"
#include "profile/side.h"
#include "profile/snapshot/snapshot.h"

/* In order of precedence. */
enum verdict {
    VERDICT_PASS,
    VERDICT_INCONCLUSIVE,
    VERDICT_FAIL
};

enum finding {
    FINDING_SLOWER,    /* By the tolerance or more, and significantly: a regression. */
    FINDING_SUSPECT,   /* It looks slower, but the runs vary too much to tell. */
    FINDING_MOVED,     /* It grew by what a caller or a callee lost, as when inlining changes. */
    FINDING_FASTER,    /* By the tolerance or more, and significantly. */
    FINDING_UNCHANGED, /* Within the tolerance, or within the noise. */
};

/* A change in percent of the old time. */
struct estimate {
    double pct;
    double low_pct, high_pct; /* Its 95% confidence interval. */
    double detectable_pct;    /* The smallest growth that these runs would have caught four times in five. */
};

/* The strings point into the comparison's sides. */
struct change {
    const char *function;
    const char *old_name;   /* If it was renamed; otherwise NULL. */
    const char *moved_from; /* For FINDING_MOVED, the neighbour that lost most; otherwise NULL. */
    bool is_new, is_gone;   /* Only one snapshot has it. The figures are then of it and its caller together. */
    bool has_outlier;       /* Some run took far longer than the rest, and counts as the slowest of the rest. */
    enum finding finding;
    double old_ms, new_ms; /* Mean own time, as it was measured. */
    struct estimate estimate;
};

struct comparison {
    enum verdict verdict;
    struct snapshot sides[SIDE_COUNT]; /* What was compared, with labels for names. */
    bool is_interleaved;
    size_t old_runs, new_runs;
    double tolerance_pct;
    double old_ms, new_ms; /* The mean time of a whole run. */
    struct estimate whole; /* The change of a whole run, with nothing taken out for the machine. */

    /* How much longer the same work took in the new runs, which was put down to the machine and taken out of each
     * function's change. It is 0 in interleaved runs, and where it could not be told. */
    double machine_pct;

    /* Functions that make up half of the time would have shown a growth of this much. */
    double detectable_pct;

    /* Each function that is large enough to judge: by finding, and then by the time that it gained or lost. */
    ARRAY(struct change) changes;

    /* Printable sentences: why the verdict is inconclusive and what to do, what was assumed, and what that hides. */
    ARRAY(char *) notes;

    bool wants_more_runs; /* More runs might change the verdict, or make it surer. */
};

struct gate_options {
    double tolerance_pct;
    size_t looks; /* How often the runs may be judged as they come, or 0 for once. Each time risks a false alarm. */
    bool is_interleaved; /* The runs with the same number were made one after the other, on one machine. */
};

/* Fails if the two count different things. Only their facts, modes and lock roles need be set. */
MUST_CHECK struct error *gate_check_comparable(const struct snapshot *before, const struct snapshot *after);

/* The snapshots must be comparable. If either has fewer than two runs, the comparison lists no changes. */
void gate_compare(const struct snapshot *before, const struct snapshot *after, const struct gate_options *options,
                  struct comparison *comparison);
void comparison_deinit(struct comparison *comparison);

/* "pass", "inconclusive" or "fail" */
const char *verdict_name(enum verdict verdict);
