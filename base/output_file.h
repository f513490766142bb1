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

/* Call once. A failure leaves any older file as it was, and nothing else behind. */
MUST_CHECK struct error *output_file_write(struct output_file *file, output_writer *writer, void *context);

/* As it was given, but for the number that a new file may have got. */
const char *output_file_path(const struct output_file *file);

bool output_file_is_direct(const struct output_file *file);
bool output_file_is_stdout(const struct output_file *file);

/* Whether writing one would replace the other, or mix with it. */
bool output_file_collides(const struct output_file *a, const struct output_file *b);

/* Accepts NULL. */
void output_file_close(struct output_file *file);
