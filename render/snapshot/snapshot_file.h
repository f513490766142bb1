/* A snapshot as text that reviews well in git. docs/reference/snapshot-file.md has the format. */
#pragma once

#include <stdio.h>

#include "profile/snapshot/snapshot.h"

#define SNAPSHOT_FILE_MAGIC "perfspy snapshot"
#define SNAPSHOT_FILE_VERSION 2
#define SNAPSHOT_FILE_INDENT 2 /* Spaces for each level of the stacks. */

/* As the file spells them, by enum mode and by enum lock_role. Each ends in NULL. */
extern const char *const snapshot_file_modes[], *const snapshot_file_roles[];

/* Whether the text starts like one of git's markers of a merge conflict. */
bool snapshot_file_is_conflict_marker(const char *text, size_t size);

/* Calls that take under a thousandth of the time are counted in their callers. Write errors are left in `stream`. */
void snapshot_write(const struct snapshot *snapshot, FILE *stream);
