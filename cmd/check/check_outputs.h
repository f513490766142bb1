/* How `perfspy check` gives its result: on stdout, and in the files that -o asks for. */
#pragma once

#include "cmd/session/outputs.h"
#include "render/report/check/check_report.h"

/* Set what the command line asked for, and leave `files` empty. The texts are borrowed. */
struct check_outputs {
    text_list paths;
    const char *format_name; /* NULL to go by each path's ending. */
    bool json, quiet;        /* These two are about stdout. */

    /* The snapshots that are read, which no output may replace. */
    const char *baseline_path; /* Or NULL. */
    text_list operands;

    struct outputs files;
};

/* Finds each one's format, and checks that it can be written. Release `files` even if this fails. */
MUST_CHECK struct error *check_outputs_open(struct check_outputs *outputs);

/* Prints the result, and writes all the files that it can. Prints each failure, and returns whether there was none. */
bool check_outputs_write(const struct check_outputs *outputs, const struct check_result *result);
