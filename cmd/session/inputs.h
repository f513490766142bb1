/* The profiles that a command reads: its operands, or else stdin. */
#pragma once

#include "cmd/cli/settings.h"
#include "profile/edit/filter.h"

/* Checks the operands and the filters, without reading anything. */
MUST_CHECK struct error *inputs_check_usage(const struct settings *settings);

/* Fails if `path`, which may be "-" for stdout, is the file of an input. */
MUST_CHECK struct error *inputs_check_output(const struct settings *settings, const char *path);

/* The first input's name, without folders and endings, for the caller to free. */
char *inputs_stem(const struct settings *settings);

/* It points into the settings. */
struct filter inputs_filter(const struct settings *settings);

/* Reads, filters and merges them, and prints their notes. One input that is not filtered is left just as it was read.
 * This initialises `profile`, which the caller releases even if it fails. */
MUST_CHECK struct error *inputs_read(const struct settings *settings, bool wants_timeline, struct profile *profile);
