/* The options that say how a profile is drawn, and rendering as an output_writer. */
#pragma once

#include "cmd/cli/option_values.h"
#include "render/render.h"

OPTION_TABLE(view_options, struct render_options);

#define MIN_WIDTH_OPTION(member) \
    "min-width", 0, "leave out narrower frames (default: 0.01)", VALUE("PERCENT", store_percent, member), \
        .initial = "0.01"

#define SOURCE_OPTION(member) \
    "source", 0, "show the text of hot lines, from files under this folder", VALUE("DIR", store_source, member)

/* const char *; the user who started perfspy must be able to enter the folder. */
MUST_CHECK struct error *store_source(const char *value, void *field);

struct render_job {
    const struct profile *profile;
    const struct format *format;
    const struct render_options *options;
};

/* `context` is a struct render_job. */
MUST_CHECK struct error *render_job_write(FILE *stream, void *context);
