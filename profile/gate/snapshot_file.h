/* A snapshot as text that reviews well in git. docs/snapshot-file.md has the format. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "profile/gate/snapshot.h"

#define SNAPSHOT_FILE_VERSION 1

/* Calls that take under a thousandth of the time are counted in their callers. Write errors are left in `stream`. */
void snapshot_write(const struct snapshot *snapshot, FILE *stream);
