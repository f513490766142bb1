/* What is said when a recording is over. */
#pragma once

#include "cmd/outputs.h"

/* If the profile has no samples, adds a note that says why. */
void summary_explain_if_empty(struct profile *profile, const struct sampling_settings *sampling);

/* On stderr. If `is_quiet`, only what is a warning. */
void summary_print(const struct profile *profile, const struct outputs *outputs, bool is_quiet);

/* On stdout. */
void summary_print_json(const struct profile *profile, const struct outputs *outputs);
