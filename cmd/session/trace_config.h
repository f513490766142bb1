/* The JSON file of --config, which has the form of napari's perfmon configuration. */
#pragma once

#include <jansson.h>

#include "cmd/cli/options.h"
#include "render/render.h"

struct trace_settings {
    text_list patterns;
    size_t config_count; /* The last so many patterns are from the config file. */
    bool qt_events;
    const char *config_path; /* Or NULL. */
};

/* All zeros is none. */
struct trace_config {
    const char *trace_path; /* Its "trace_file_on_start", or NULL. */
    const struct format *trace_format;
    json_t *document;
};

/* Adds what the file asks for, if there is one, to `trace`, which then points into `config`. Prints a message for each
 * key that it ignores. Call trace_config_deinit() even if this fails. */
MUST_CHECK struct error *trace_config_apply(struct trace_settings *trace, struct trace_config *config);
void trace_config_deinit(struct trace_config *config);
