/* The options that say how a profile is drawn, and rendering as an output_writer. */
#pragma once

#include "cmd/cli/option_values.h"
#include "render/render.h"

OPTION_TABLE(view_options, struct render_options);

#define MIN_WIDTH_OPTION(member) \
    "min-width", 0, "leave out narrower frames (default: 0.01)", VALUE("PERCENT", store_percent, member), \
        .initial = "0.01"

struct render_job {
    const struct profile *profile;
    const struct format *format;
    const struct render_options *options;
};

/* `context` is a struct render_job. */
MUST_CHECK struct error *render_job_write(FILE *stream, void *context);
