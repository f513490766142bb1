/* Opens a .perfspy file as what it is: untrusted. SQLite sees only a read-only image in memory, so it opens and writes
 * no file of it, and none of the file's views, triggers or virtual tables can run. */
#pragma once

#include <sqlite3.h>

#include "base/error.h"
#include "profile/profile.h"

#define NOTE_CUT_SHORT \
    "The recording was cut short: perfspy was killed, or could not go on writing. This is what it had saved by then; " \
    "its counts of lost samples may be too low."

/* All zeros is a closed one. Close it even if opening fails. */
struct profile_database {
    sqlite3 *db;
    const char *name; /* For messages. It must outlive the database. */
    size_t size;
    uint32_t version;
    void *mapping, *serialized, *copy;
    size_t mapping_size;
};

/* These check the header and that the tables are there, but no rows. `bytes` must outlive the database. */
MUST_CHECK struct error *profile_database_open(struct profile_database *database, const char *path);
MUST_CHECK struct error *profile_database_open_bytes(struct profile_database *database, const void *bytes, size_t size,
                                                     const char *name);
MUST_CHECK struct error *profile_database_open_profile(struct profile_database *database, const struct profile *profile,
                                                       const char *name);

/* Gives it our own views, in place of the file's. */
MUST_CHECK struct error *profile_database_add_views(struct profile_database *database);

RETURNS_ERROR struct error *profile_database_damaged(const struct profile_database *database, const char *format, ...)
    PRINTF_LIKE(2);

void profile_database_close(struct profile_database *database);

/* Whether a writer has the regular file at `path`. */
bool profile_database_is_being_written(const char *path);

void finalize_pointee(sqlite3_stmt **statement);
#define AUTO_FINALIZE __attribute__((cleanup(finalize_pointee)))
