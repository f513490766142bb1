/* What a launched command must find in its environment, for its events to be recorded from its very start. */
#pragma once

#include "base/error.h"
#include "sampler/recorder.h"

/* All zeros is none. */
struct launch_environment {
    ARRAY(char *) variables; /* "NAME=VALUE", and then NULL. */
    char *python_folder;     /* Has the Python SDK, if there is something to trace. */
};

/* Call launch_environment_deinit() even if this fails, but not while the command may yet start a program. */
MUST_CHECK struct error *launch_environment_init(struct launch_environment *environment,
                                                 const struct trace_options *trace, char *const *command);
void launch_environment_deinit(struct launch_environment *environment);
