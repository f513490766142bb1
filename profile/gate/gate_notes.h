/* What a comparison says about its own limits. Private to the gate. */
#pragma once

#include "profile/gate/gate.h"
#include "profile/gate/pace.h"

/* Runs whose noise would have hidden this much growth are no ground for a pass. */
static inline double gate_needed_detectable_pct(const struct comparison *comparison)
{
    return 2 * comparison->tolerance_pct + 20;
}

/* Whether there is anything to compare. If not, a note says why. */
bool gate_notes_check_evidence(struct comparison *comparison);

/* For a comparison that has its verdict. */
void gate_notes_add(struct comparison *comparison, const struct pace *pace);
