/* The files that -o and -f ask for. All zeros is an empty set. */
#pragma once

#include <jansson.h>

#include "base/output/output_file.h"
#include "cmd/session/rendering.h"
#include "profile/file/sidecars.h"
#include "profile/file/writer.h"

struct output_settings {
    text_list paths;
    const struct format *format; /* NULL to go by each path's ending. */
};

OPTION_TABLE(output_options, struct output_settings);

struct output {
    struct output_file *file;
    const struct format *format;
    bool is_direct; /* Stdout, a pipe or a device, as found when it was opened. */
    bool is_written;

    /* A .perfspy file that is saved as a recording goes. */
    struct profile_writer *writer;
    struct sidecars sidecars;
    struct error *error; /* Why saving it stopped, or NULL. */
};

struct outputs {
    ARRAY(struct output) list;
};

/* Finds each one's format, and checks that it can be written. Call outputs_deinit() even if this fails. */
MUST_CHECK struct error *outputs_open(struct outputs *outputs, const struct output_settings *settings,
                                      bool prints_json);

/* Adds one file, and leaves its format to the caller. Fails if it cannot be written, or is in the set already. */
MUST_CHECK struct error *outputs_add_file(struct outputs *outputs, const char *path, struct output **added);

/* Adds a file that does not exist yet, named from `stem` and the format's ending. A NULL format is a flamegraph. */
MUST_CHECK struct error *outputs_add_new(struct outputs *outputs, const char *stem, const struct format *format);

/* The same in the current folder, named after the program and the time. */
MUST_CHECK struct error *outputs_add_default(struct outputs *outputs, const char *program, const struct format *format);

/* Whether any output shows or keeps the times of samples, as a .perfspy file does. */
bool outputs_need_timeline(const struct outputs *outputs);
bool outputs_use_stdout(const struct outputs *outputs);

/* For a recording: creates the .perfspy files, with older ones kept aside. Unless outputs_commit() or outputs_write()
 * follows, outputs_abandon() and outputs_deinit() put those back. */
MUST_CHECK struct error *outputs_begin(struct outputs *outputs, const struct profile *profile);

/* Adds what is new to those files. Returns false if that failed; outputs_write() will say why. */
bool outputs_save(struct outputs *outputs, const struct profile *profile);

void outputs_commit(struct outputs *outputs);
void outputs_abandon(struct outputs *outputs);

/* Writes all that it can, prints each failure, and returns how many there were. */
size_t outputs_write_each(struct outputs *outputs, const struct profile *profile, const struct render_options *options);

/* The same for a recording, and returns whether there was no failure. What could not be written goes to the temporary
 * folder, as further outputs that only their owner can read. */
bool outputs_write(struct outputs *outputs, const struct profile *profile, const struct render_options *options,
                   const char *program);

/* On stderr, a line for each file that was written. */
void outputs_print_written(const struct outputs *outputs);

/* Appends the path of each file that was written to a JSON array. */
void outputs_list_written(const struct outputs *outputs, json_t *paths);

void outputs_deinit(struct outputs *outputs);
