/* Saves a snapshot, for `snapshot` and for `check --update`. */
#pragma once

#include "base/output/output_file.h"
#include "profile/snapshot/snapshot.h"

void close_output_pointee(struct output_file **file);

/* Fails if the file cannot be written, or if its ending is that of a profile. */
MUST_CHECK struct error *snapshot_output_open(const char *path, struct output_file **file);

/* Paths in it are made relative to the working folder. */
MUST_CHECK struct error *snapshot_output_write(struct output_file *file, const struct snapshot *snapshot);
