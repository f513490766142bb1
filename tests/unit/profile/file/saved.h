/* Profiles to save, and ways to look at what was saved. */
#pragma once

#include "base/memory.h"
#include "profile/file/profile_file.h"
#include "support/cli.h"

/* Initialises a small profile that has something in every field. version-1.perfspy was saved from it. */
void shop_init(struct profile *profile);

/* The same with a title and events of every kind. version-2.perfspy was saved from it. */
void busy_shop_init(struct profile *profile);

/* Adds random things of every kind, and changes a thread and a lock, as a turn of a recording does. */
void grow_at_random(struct profile *profile, uint64_t *seed);

/* These return the path. */
const char *save(const struct profile *profile, const char *name);
const char *save_shop(const char *name);
const char *save_busy_shop(const char *name);

/* Changes a file with SQLite itself. */
void alter(const char *path, const char *sql);

/* Initialises `profile`. The file must be good. */
void load(const char *path, struct profile *profile);

/* The file must be refused with this in the message. */
void assert_refused(const char *path, const char *message);

void assert_same(const struct profile *a, const struct profile *b);

/* What `perfspy query --csv` prints. */
const char *query_csv(const char *path, const char *sql);
