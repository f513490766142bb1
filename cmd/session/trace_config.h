/* The JSON file of --config, which has the form of napari's perfmon configuration. */
#pragma once

#include <jansson.h>

#include "cmd/cli/settings.h"

/* All zeros is none. */
struct trace_config {
    struct settings
        settings;           /* With what the file adds. It points into the original, and needs no settings_deinit(). */
    const char *trace_path; /* Its "trace_file_on_start", or NULL. */
    const struct format *trace_format;
    json_t *document;
};

/* Without --config, the result is a plain copy. Prints a message for each key that it ignores.
 * Call trace_config_deinit() even if this fails. */
MUST_CHECK struct error *trace_config_apply(const struct settings *settings, struct trace_config *config);
void trace_config_deinit(struct trace_config *config);
