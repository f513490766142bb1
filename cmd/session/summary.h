/* What is said when a recording is over. */
#pragma once

#include <jansson.h>

#include "cmd/session/outputs.h"
#include "cmd/session/recording_settings.h"

/* If the profile has no samples, adds a note that says why. */
void summary_explain_if_empty(struct profile *profile, const struct sampling_settings *sampling);

/* On stderr. If `is_quiet`, only what is a warning. */
void summary_print(const struct profile *profile, const struct outputs *outputs, bool is_quiet);

/* On stderr: the lost samples and the notes. */
void summary_print_warnings(const struct profile *profile);

/* A new object with what is said of any recording: its settings, tallies, locks and notes. */
json_t *summary_json(const struct profile *profile);

/* On stdout. */
void summary_print_json(const struct profile *profile, const struct outputs *outputs);
