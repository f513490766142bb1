/* Describes and saves a measured snapshot, for `snapshot` and `check`, in terms that do not depend on the checkout. */
#pragma once

#include "base/output/output_file.h"
#include "cmd/check/runner.h"
#include "profile/snapshot/snapshot.h"

/* Sets the facts, the mode and the lock role. */
void snapshot_facts_set(struct snapshot *snapshot, const struct run_settings *run, char *const *command);

/* Fails if the file cannot be written, or if its ending is that of a profile. */
MUST_CHECK struct error *snapshot_output_open(const char *path, struct output_file **file);

/* Paths in it are made relative to the working folder. */
MUST_CHECK struct error *snapshot_output_write(struct output_file *file, const struct snapshot *snapshot);
