/* A process's mappings as /proc lists them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/array.h"

struct maps_entry {
    uint64_t start, end, file_offset;
    uint64_t device, inode;
    const char *path; /* A file, a name such as "[vdso]", or "". */
    bool is_writable, is_executable, is_shared;
    /* For code: the next mapping of a file, if that is of another file, and not of its start. Such code lies where the
     * other file's own would. Or NULL. */
    const struct maps_entry *orphaned_data;
};

struct maps {
    char *text;
    ARRAY(struct maps_entry) entries; /* In address order. */
};

/* `tid` is any live thread of the process. False, with nothing to release, if it has gone or may not be read. */
bool maps_read(pid_t tid, struct maps *maps);
void maps_deinit(struct maps *maps);
