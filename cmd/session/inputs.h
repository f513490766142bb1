/* The profiles that a command reads: its operands, or else stdin. */
#pragma once

#include "cmd/session/lock_settings.h"
#include "cmd/session/symbol_settings.h"
#include "profile/edit/filter.h"
#include "render/render.h"

struct input_settings {
    text_list paths;          /* No option: the command sets it to its operands. */
    uint64_t from_ns, to_ns;  /* From the start of the recording; 0 for no limit. */
    text_list focus, ignore;  /* Regular expressions. */
    text_list threads, spans; /* Globs. */
    uint64_t slower_than_ns;
    struct lock_settings locks;
    struct symbol_settings symbols; /* If any is given, frames that have no name are looked up. */
    enum mode heap_mode;            /* Which view of a heap to take. Any other mode leaves it as it was recorded. */
};

OPTION_TABLE(filter_options, struct input_settings);
OPTION_TABLE(stack_filter_options, struct input_settings); /* Only --focus, --ignore and --span. */

/* Checks the operands and the filters, without reading anything. */
MUST_CHECK struct error *inputs_check_usage(const struct input_settings *settings);

/* The part of that which checks --from and --to. */
MUST_CHECK struct error *inputs_check_times(const struct input_settings *settings);

/* Fails if `path`, which may be "-" for stdout, is the file of an input. */
MUST_CHECK struct error *inputs_check_output(const struct input_settings *settings, const char *path);

/* The first input's name, without folders and endings, for the caller to free. */
char *inputs_stem(const struct input_settings *settings);

/* The filter points into the settings. `view` says how a frame is spelled for --focus and --ignore. */
struct filter inputs_filter(const struct input_settings *settings, const struct view_options *view);

/* Reads, filters and merges them, and prints their notes. One input that is not filtered is left just as it was read.
 * This initialises `profile`, which the caller releases even if it fails. */
MUST_CHECK struct error *inputs_read(const struct input_settings *settings, const struct render_options *render,
                                     bool wants_timeline, struct profile *profile);
