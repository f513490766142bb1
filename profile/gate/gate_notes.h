/* What a comparison says about its own limits. Private to the gate. */
#pragma once

#include "profile/gate/gate.h"
#include "profile/gate/pace.h"

/* What stands in the way of a pass. */
enum doubt {
    DOUBT_NONE,
    DOUBT_UNPROVEN_MACHINE, /* Most functions took longer, and nothing shows that the machine is the cause. */
    DOUBT_SUSPECT,
    DOUBT_NOISY_FUNCTIONS,
    DOUBT_NOISY_WHOLE,
};

/* A check cannot pass if its noise would have hidden this much growth in a function. */
static inline double gate_needed_detectable_pct(const struct comparison *comparison)
{
    return 2 * comparison->tolerance_pct + 20;
}

/* A check cannot pass unless it rules out this much growth in all functions together. The limit is looser across CPU
 * models, where the calibration loops are less exact. */
static inline double gate_excluded_general_pct(const struct comparison *comparison, const struct pace *pace)
{
    return gate_needed_detectable_pct(comparison) - (pace->is_same_cpu ? 10 : 0);
}

/* Whether there is anything to compare. If not, a note says why. */
bool gate_notes_check_evidence(struct comparison *comparison);

/* For a comparison that has its verdict. `before` and `after` are the snapshots as they were given. */
void gate_notes_add(struct comparison *comparison, const struct snapshot *before, const struct snapshot *after,
                    const struct pace *pace, enum doubt doubt);
