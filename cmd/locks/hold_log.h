/* The file that --log appends to. All zeros is no log. */
#pragma once

#include <stdio.h>

#include "base/output/path_walk.h"

struct hold_log {
    const char *path;
    struct place place;
    FILE *stream;
    bool is_new; /* We made the file. */
};

/* Keeps what is there. Under sudo, a new file belongs to the caller. `path` must outlive the log. */
MUST_CHECK struct error *hold_log_open(struct hold_log *log, const char *path);

MUST_CHECK struct error *hold_log_flush(struct hold_log *log);

/* For a run that failed: removes the file if we made it and wrote nothing. */
void hold_log_abandon(const struct hold_log *log);

void hold_log_deinit(struct hold_log *log);
