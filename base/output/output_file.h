/* A file that is checked early, written late, and replaced whole or not at all. Under sudo it belongs to the caller.
 * Devices, FIFOs and descriptors (/dev/stdout, "-") cannot be replaced, and are written directly.
 * The caller blocks SIGPIPE and SIGXFSZ, so that they come back as errors. */
#pragma once

#include <stdio.h>

#include "base/error.h"

struct output_file;

typedef struct error *output_writer(FILE *stream, void *context);

/* Checks that `path` can be written, and changes nothing there. Like a shell, waits for a FIFO to have a reader. */
MUST_CHECK struct error *output_file_open(const char *path, struct output_file **file);

/* The same for STEM + ENDING, which never replaces anything: if that name is taken, it gets a number. */
MUST_CHECK struct error *output_file_open_new(const char *stem, const char *ending, struct output_file **file);

/* Call it before writing. Only the owner will be able to read the file. */
void output_file_make_private(struct output_file *file);

/* Call once. A failure leaves any older file as it was, and nothing else behind. */
MUST_CHECK struct error *output_file_write(struct output_file *file, output_writer *writer, void *context);

/* In place of output_file_write(), for a file that is not direct and must be there while it grows. Puts an empty file
 * at the path, and keeps any older one aside. */
MUST_CHECK struct error *output_file_start(struct output_file *file);

/* The descriptor of a started file, open for reading and writing. The caller does not close it. */
int output_file_fd(const struct output_file *file);

/* The folder that was checked, as an O_PATH descriptor, and the file's present name in it. Not for a direct file. */
int output_file_folder(const struct output_file *file, const char **name);

/* Removes the older file. From then on, the new one stays whatever happens. */
void output_file_commit(struct output_file *file);

/* Waits for the disk, and commits. */
MUST_CHECK struct error *output_file_end(struct output_file *file);

/* Unless it was committed, removes a file that was started and puts the older one back. */
void output_file_abandon(struct output_file *file);

/* Adds the file's name and a hint to an error in writing it. */
RETURNS_ERROR struct error *output_file_explain(struct error *error, const struct output_file *file);

/* The path as it was given, with the number that output_file_open_new() may have added. */
const char *output_file_path(const struct output_file *file);

bool output_file_is_direct(const struct output_file *file);
bool output_file_is_stdout(const struct output_file *file);

/* Whether writing one would replace the other, or mix with it. */
bool output_file_collides(const struct output_file *a, const struct output_file *b);

/* Accepts NULL. */
void output_file_close(struct output_file *file);
