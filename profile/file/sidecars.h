/* The files that SQLite keeps beside a database: NAME-journal, NAME-wal and NAME-shm. It finds them by name alone, so
 * those of an older file must go when that does, or they would be applied to the new one. */
#pragma once

#include "base/output/output_file.h"

/* Those of an output that is written in place. All zeros is none. */
struct sidecars {
    const struct output_file *file;
    int journal_fd;
    bool is_tentative; /* The older file's are kept aside. */
};

/* These follow output_file_start() and output_file_commit(). The first makes an empty journal, which has the
 * file's owner and mode. Its errors give the cause alone. */
MUST_CHECK struct error *sidecars_begin(struct sidecars *sidecars, const struct output_file *file);
void sidecars_commit(struct sidecars *sidecars);

/* Once the writer is closed. Removes the journal, unless a committed file needs it to undo half a save. Without a
 * commit, puts the older ones back. */
void sidecars_end(struct sidecars *sidecars);

/* After output_file_write(), of a file that is not direct. */
void sidecars_remove_older(const struct output_file *file);
