/* Reading small files whole, and opening paths that an untrusted process chose. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

/* The contents from offset 0 with a NUL after them, for the caller to free; or NULL, with errno set.
 * Meant for /proc and /sys, whose files have no size. `size` may be NULL. */
char *file_read_fd(int fd, size_t *size);
char *file_read(size_t *size, const char *path_format, ...) __attribute__((format(printf, 2, 3)));

/* open() with O_CLOEXEC and a formatted path. */
int file_open(int flags, const char *path_format, ...) __attribute__((format(printf, 2, 3)));

/* Opens `path` for reading as a process whose root is `root_fd` would see it: neither ".." nor a symbolic link leads
 * outside. Anything but a regular file is refused without being opened. Returns -1 with errno set on failure. */
int file_open_in_root(int root_fd, const char *path);

/* Opens for reading what the O_PATH descriptor `path_fd` names, if that is a regular file. Closes `path_fd`. */
int file_reopen_regular(int path_fd);

/* What follows the last slash. */
const char *path_basename(const char *path);

/* Whether both describe one file, under whatever names. */
static inline bool file_is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* A hash that differs for another file, and for this one once it has been changed. */
uint64_t file_identity(const struct stat *status);
