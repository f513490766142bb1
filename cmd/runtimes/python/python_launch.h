/* Lends the Python SDK to a launched command, so that its callables can be traced with nothing installed. */
#pragma once

#include "cmd/session/launch_environment.h"

/* Judges by the name alone, for a command that is not running yet. */
bool python_is_program(const char *path);

/* If anything to trace could be Python's, writes the SDK to the environment's folder and puts it on the PYTHONPATH. */
MUST_CHECK struct error *python_prepare_launch(struct launch_environment *environment,
                                               const struct trace_settings *trace, char *const *command);
