/* Where an output goes, once its path has been followed and checked. Only output_file.c needs this. */
#pragma once

#include <sys/types.h>

#include "base/output_file.h"

struct output_file {
    char *path;
    int folder_fd;       /* Held open, so that what we checked is what we write to. */
    char *name;          /* In that folder, after following links. */
    int direct_fd;       /* Or -1, for a file that is replaced. */
    int inherited_fd;    /* The descriptor that direct_fd is a copy of, or -1. */
    char *stem, *ending; /* Only for a file that must be new. */

    /* For a file that is written in place. */
    int growing_fd; /* Or -1. */
    char *real_path;
    char *older_name; /* Under which the older file is kept aside, or NULL. */
    bool is_tentative;
};

/* With no more than the description of `code`, for output_file_explain() to add to. */
RETURNS_ERROR struct error *output_error_of(int code);

/* The caller frees it. */
char *output_temporary_name(void);

int output_create_in_folder(const struct output_file *file, const char *name, mode_t mode);
