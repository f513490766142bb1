/* For a command that takes either a target or a saved profile. Its operand may be a pid without its --pid, or a command
 * without its "--", and the errors here say so. */
#pragma once

#include "cmd/session/symbol_settings.h"
#include "cmd/session/target.h"
#include "profile/profile.h"

/* Fails if a target was given too, or if `path` is a number that names no file. */
MUST_CHECK struct error *saved_operand_check(const char *path, const struct target_settings *target);

/* As import_profile(), and names what `symbols` can. `command_name` is for the hint. */
MUST_CHECK struct error *saved_operand_read(const char *path, const char *command_name, bool wants_timeline,
                                            const struct symbol_settings *symbols, struct profile *profile);
