/* The one way to reach a path that perfspy writes. Another user's symbolic link, anywhere in the path, could aim our
 * privileges at a file of their choice. So the path is walked one name at a time, each link is read through the
 * descriptor that was checked, and the last folder is held open: what was checked is what is written to. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

/* A name in a folder. */
struct place {
    int folder_fd;     /* O_PATH, or -1. */
    char *name;        /* "." if the path is the folder itself. */
    bool is_proc_link; /* A link in /proc/PID/fd, which only the kernel can follow. Otherwise use O_NOFOLLOW. */
    bool is_new;       /* A folder had to be made. */
};

enum walk_flags {
    /* The last name is not looked at, even if it is a link. */
    WALK_KEEPS_NAME = 1,
    /* The whole path is a folder. What is missing of it is made for its owner alone; under sudo that is the caller. */
    WALK_MAKES_FOLDER = 2,
    /* Without this, a user other than root refuses others' links only in a shared folder, as the kernel does. */
    WALK_TRUSTS_NO_STRANGER = 4,
    /* For a file that is changed in place. As root, the last name may not even be a link of the caller's. */
    WALK_GUARDS_NAME = 8
};

/* The name need not exist. An error does not repeat the path. Call place_deinit() even if this fails. */
MUST_CHECK struct error *path_walk(const char *path, enum walk_flags flags, struct place *place);
void place_deinit(struct place *place);

/* For a path that a library or another program will write: fails only if another user's link is in it now. */
MUST_CHECK struct error *path_check_links(const char *path);

/* Whether another user may have put that file in a shared folder, such as /tmp, to read what perfspy writes. */
bool place_is_planted(const struct place *place, const struct stat *file);

/* "/proc/self/fd/FOLDER/NAME", for a call that takes only a path. The caller frees it. */
char *place_path(const struct place *place);
