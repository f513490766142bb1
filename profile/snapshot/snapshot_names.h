/* Copies of snapshots whose functions have other names (see profile/names/identity_names.h). Functions that get one
 * name are added up. Each call initialises its copies. */
#pragma once

#include "profile/side.h"
#include "profile/snapshot/snapshot.h"

/* Makes a copy to be stored: with no absolute path, and relative to `folder` as far as can be. */
void snapshot_make_portable(const struct snapshot *snapshot, const char *folder, struct snapshot *copy);

/* Makes copies to be compared: with labels, which are equal where the function is the same. If one side has short
 * names, so that its namesakes are one function, they are one on the other side too. */
void snapshot_label_pair(const struct snapshot *before, const struct snapshot *after,
                         struct snapshot copies[SIDE_COUNT]);
