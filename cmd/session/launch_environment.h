/* What a launched command must find in its environment, for its events to be recorded from its very start. */
#pragma once

#include "cmd/session/trace_config.h"

/* All zeros is none. */
struct launch_environment {
    ARRAY(char *) variables; /* "NAME=VALUE", and then NULL. */
    char *folder;            /* A temporary one, with the code that a runtime lends to the command; or NULL. */
};

/* `sdk_address` and `heap_invitation` may each be NULL.
 * Call launch_environment_deinit() even if this fails, but not while the command may yet start a program. */
MUST_CHECK struct error *launch_environment_init(struct launch_environment *environment, const char *sdk_address,
                                                 const char *heap_invitation, const struct trace_settings *trace,
                                                 char *const *command);
void launch_environment_deinit(struct launch_environment *environment);
