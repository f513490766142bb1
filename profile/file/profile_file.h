/* The .perfspy file: a SQLite database that holds all of a profile. docs/reference/profile-file.md has its schema. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "profile/profile.h"

/* Whether a file that starts with these bytes is a SQLite database, ours or not. */
bool profile_file_is_database(const void *bytes, size_t size);

/* These fill a profile that has just been initialised with a timeline. The file is untrusted. `name` is for messages.
 */
MUST_CHECK struct error *profile_file_read(const char *path, struct profile *profile);
MUST_CHECK struct error *profile_file_read_bytes(const void *bytes, size_t size, const char *name,
                                                 struct profile *profile);

/* Writes a whole profile. Write errors are left in `stream`. */
MUST_CHECK struct error *profile_file_write(const struct profile *profile, FILE *stream);
