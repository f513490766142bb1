/* Finds the folders that have moved between two profiles, as a checkout does, from the paths that each has. */
#pragma once

#include "base/interner.h"
#include "profile/side.h"

/* Paths are normalized. Returns, for each old one, where it is or would be on the new side, or NULL if that is the
 * same. If it `is_cautious`, a folder has not moved where a file in a neighbouring one has stayed. */
char **moves_find(const struct interner paths[SIDE_COUNT], bool is_cautious);
void moves_free(char **moved, size_t count);
