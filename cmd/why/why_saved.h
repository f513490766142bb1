/* `perfspy why FILE`: whether a saved profile can say why its threads waited. */
#pragma once

#include "cmd/session/recording_settings.h"

/* Fails if a target was given too, or an option that only a recording can follow. */
MUST_CHECK struct error *why_check_saved_usage(const char *path, const struct recording_settings *settings);

/* Fails if the profile lacks what `why` needs. Initialises `profile`, which the caller releases even then. */
MUST_CHECK struct error *why_load_saved(const char *path, const struct symbol_settings *symbols,
                                        struct profile *profile);
