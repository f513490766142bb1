/* The holds of a saved profile, for `perfspy locks FILE`. */
#pragma once

#include "cmd/session/outputs.h"
#include "cmd/session/recording_settings.h"

/* Reads the file, and keeps the locks and holds that the settings ask for; a note counts the holds that were
 * too short or kept nobody waiting. Initialises `profile`, which the caller releases even if this fails. */
MUST_CHECK struct error *locks_load_saved(const char *path, const struct recording_settings *settings,
                                          struct profile *profile);

/* Fails if the settings have a target or an output as well as a file. */
MUST_CHECK struct error *locks_check_saved_usage(const char *path, const struct recording_settings *settings,
                                                 const struct output_settings *output);
