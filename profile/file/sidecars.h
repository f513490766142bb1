/* The files that SQLite keeps beside a database: NAME-journal, NAME-wal and NAME-shm. It finds them by name alone, so
 * those of an older file must go when that does, or they would be applied to the new one. */
#pragma once

#include "base/output/output_file.h"

/* The sidecars of an output that is written in place. All zeros is none. */
struct sidecars {
    const struct output_file *file;
    int journal_fd;
    bool is_tentative; /* The older file's sidecars are kept aside, to be put back. */
};

/* Call these after output_file_start() and output_file_commit(). sidecars_begin() moves the older sidecars aside, and
 * makes an empty journal with the owner and mode of the file. Its errors give the cause alone. */
MUST_CHECK struct error *sidecars_begin(struct sidecars *sidecars, const struct output_file *file);
void sidecars_commit(struct sidecars *sidecars);

/* Call it once the writer is closed. It removes the journal, unless that is needed to undo half a save. Without a
 * commit, it puts the older sidecars back. */
void sidecars_end(struct sidecars *sidecars);

/* Removes the sidecars of the file that output_file_write() has replaced. Not for a direct file. */
void sidecars_remove_older(const struct output_file *file);
