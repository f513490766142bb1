/* Writes a .perfspy file while its profile grows. Each save is one transaction, so the file opens even if perfspy is
 * killed. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct profile_writer;

/* The descriptors are of two empty files, open for reading and writing, and must outlive the writer; or -1 for memory.
 * The file is locked until the writer is closed, and the journal is empty between saves. Errors give the cause alone.
 */
MUST_CHECK struct error *profile_writer_open(int fd, int journal_fd, struct profile_writer **writer);

/* Adds what is new since the last save. Only threads, locks and the profile's own fields may have changed, and for the
 * complete save the frames of generated code that were named late; all else may only have grown. After a failure the
 * file is as the last save left it, and the writer is good only for closing. */
MUST_CHECK struct error *profile_writer_save(struct profile_writer *writer, const struct profile *profile,
                                             bool is_complete);

/* Accepts NULL. */
void profile_writer_close(struct profile_writer *writer);

/* The bytes of a whole profile's file, to be released with sqlite3_free(). */
MUST_CHECK struct error *profile_writer_serialize(const struct profile *profile, void **bytes, size_t *size);
