/* A SQLite file system that has only one database and its journal, both already open. SQLite's own opens files by path,
 * so whoever can change a folder on that path could make it write elsewhere. This one takes no locks and never syncs.
 */
#pragma once

#include <sqlite3.h>

#include "profile/file/image.h"

struct descriptor_vfs {
    sqlite3_vfs base;
    char name[40]; /* For sqlite3_open_v2(). */
    int database_fd, journal_fd;
    struct image *image;        /* If not NULL, the database is this and not `database_fd`. */
    const char *journal_ending; /* "-journal", unless the caller sets "-wal". */
    int failure;                /* The errno of the first call that failed, or 0. */
};

/* The files stay the caller's, and `vfs` must not move. For writing, both are empty and open for reading and writing.
 * To recover an image instead, pass -1 for the database and then set `image`. Its journal is only read. */
void descriptor_vfs_init(struct descriptor_vfs *vfs, int database_fd, int journal_fd);

/* Accepts all zeros. */
void descriptor_vfs_deinit(struct descriptor_vfs *vfs);
