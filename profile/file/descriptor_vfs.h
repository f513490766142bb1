/* A SQLite file system of two open descriptors: a database and its journal. SQLite's own opens both by path, each time
 * anew, so whoever can change a folder on the way could make it write elsewhere. It takes no locks and never syncs. */
#pragma once

#include <sqlite3.h>

struct descriptor_vfs {
    sqlite3_vfs base;
    char name[40]; /* For sqlite3_open_v2(). */
    int database_fd, journal_fd;
    int failure; /* The errno of the first call that failed, or 0. */
};

/* Both files are empty, and open for reading and writing. They stay the caller's. `vfs` must not move. */
void descriptor_vfs_init(struct descriptor_vfs *vfs, int database_fd, int journal_fd);

/* Accepts all zeros. */
void descriptor_vfs_deinit(struct descriptor_vfs *vfs);
