/* Where an output goes, once its path has been followed and checked. Only output_file.c needs this. */
#pragma once

#include <sys/types.h>

#include "base/output/output_file.h"
#include "base/output/path_walk.h"

struct output_file {
    char *path;
    struct place place;
    int direct_fd;       /* Or -1, for a file that is replaced. */
    int inherited_fd;    /* The descriptor that direct_fd is a copy of, or -1. */
    char *stem, *ending; /* Only for a file that must be new. */
    bool is_private;

    /* For a file that is written in place. */
    int growing_fd;   /* Or -1. */
    char *older_name; /* The name under which the older file is kept aside, or NULL. */
    bool is_tentative;
};

/* The caller frees it. */
char *output_temporary_name(void);

int output_create_in_folder(const struct output_file *file, const char *name, mode_t mode);
