/* What the tests of each language ask of a profile. */
#pragma once

#include "support/recording.h"

/* Fails unless at least that share of the samples is not truncated, and has no frame without a name. */
static inline void assert_whole_and_named(const struct folded *profile, double least_pct)
{
    double flawed = recording_figure(profile, "truncated") + recording_figure(profile, "unnamed");
    cr_assert(profile->total >= 100 && flawed <= profile->total * (1 - least_pct / 100), "%s%s", profile->summary,
              profile->messages);
}
