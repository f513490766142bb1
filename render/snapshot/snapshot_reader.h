/* Reads what snapshot_write() wrote, as it comes back from a repository or an editor. */
#pragma once

#include "base/error.h"
#include "profile/snapshot/snapshot.h"

/* `path` may be "-" for stdin. This initialises `snapshot`, which the caller releases even if it fails. A file that is
 * missing, foreign, cut, damaged or newer is refused: no line is ever skipped. The error's code is ENOENT only if there
 * is no such file. */
MUST_CHECK struct error *import_snapshot(const char *path, struct snapshot *snapshot);

/* Fills a profile that has just been initialised with the mean run, to be shown like any other profile. */
void snapshot_as_profile(const struct snapshot *snapshot, struct profile *profile);
