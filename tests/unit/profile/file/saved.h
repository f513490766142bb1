/* Profiles to save, and ways to look at what was saved. */
#pragma once

#include "base/memory.h"
#include "profile/file/profile_file.h"
#include "support/cli.h"

#define SAMPLE_OF_VERSION(number) (SOURCE_DIR "/tests/unit/profile/file/version-" #number ".perfspy")

/* Initialises a small profile that has something in every field. */
void shop_init(struct profile *profile);

/* The same with a title and events of every kind. version-2.perfspy holds it. */
void busy_shop_init(struct profile *profile);

/* The same with ticks, wakes and releasers. version-3.perfspy holds it, and save_busy_shop() saves it. */
void waking_shop_init(struct profile *profile);

/* Adds random things of every kind, and changes a thread and a lock, as a recording does between two saves. */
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
