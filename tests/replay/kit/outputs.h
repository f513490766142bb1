/* All that a replay gives, as one text to store and compare. The caller frees each result. */
#pragma once

#include "profile/profile.h"

/* With threads and lines. */
char *outputs_folded(const struct profile *profile);

/* Its facts, tallies, notes, locks, holds and folded stacks, and the size and CRC-32 of each other format. If `prefix`
 * is not NULL, those formats are also written whole, with a .perfspy, to paths that begin with it. */
char *outputs_of_profile(const struct profile *profile, const char *prefix);

/* The same for each style of replay. A segment has only a line, with the CRC-32 of its text. */
char *outputs_of_capture(const char *path, const char *prefix);
