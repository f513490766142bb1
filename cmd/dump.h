/* What `perfspy dump` does once it knows its target. */
#pragma once

#include <jansson.h>

#include "cmd/cli/settings.h"

/* Prints every thread's stack on stdout. `program` names the target in an error. */
MUST_CHECK struct error *dump_processes(const struct settings *settings, const pid_list *pids, const char *program,
                                        void (*print_json)(json_t *));
