/* The work of `perfspy dump`, which `watch` does too. */
#pragma once

#include "cmd/session/recording_settings.h"

/* Prints every thread's stack on stdout: through `print_json`, or as text if that is NULL. */
MUST_CHECK struct error *dump_processes(const struct recording_settings *settings, const struct view_options *view,
                                        const pid_list *pids, const char *program, void (*print_json)(json_t *));
