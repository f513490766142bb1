/* Opens a .perfspy file, which is untrusted, and brings it to the latest version. SQLite sees only a private copy in
 * memory, so it opens and writes no file. None of the file's views, triggers or virtual tables can run. */
#pragma once

#include <sqlite3.h>

#include "base/error.h"
#include "profile/file/image.h"
#include "profile/profile.h"

#define NOTE_CUT_SHORT \
    "The recording was cut short: perfspy was killed, or could not go on writing. This is what it had saved by then; " \
    "its counts of lost samples may be too low."

/* All zeros is a closed one. Close it even if opening fails. */
struct profile_database {
    sqlite3 *db;
    const char *name;   /* For messages. It must outlive the database. */
    size_t max_size;    /* It has no more bytes than this. */
    struct image image; /* None for bytes that SQLite can read as they are. */
    void *serialized;
};

/* These check the header and that the tables are there, but no rows. `bytes` must outlive the database. */
MUST_CHECK struct error *profile_database_open(struct profile_database *database, const char *path);
MUST_CHECK struct error *profile_database_open_bytes(struct profile_database *database, const void *bytes, size_t size,
                                                     const char *name);
MUST_CHECK struct error *profile_database_open_profile(struct profile_database *database, const struct profile *profile,
                                                       const char *name);

/* The error for a corrupt file, with this cause; or for a lack of memory, if that is what SQLite last reported. */
RETURNS_ERROR struct error *profile_database_damaged(const struct profile_database *database, const char *format, ...)
    PRINTF_LIKE(2);

void profile_database_close(struct profile_database *database);

/* Whether a running recording has locked the regular file at `path`. */
bool profile_database_is_being_written(const char *path);

void finalize_pointee(sqlite3_stmt **statement);
#define AUTO_FINALIZE __attribute__((cleanup(finalize_pointee)))
