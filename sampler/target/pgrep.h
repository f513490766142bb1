/* Finds processes by their command line, as `pgrep -f` does. */
#pragma once

#include "base/error.h"
#include "sampler/target/proc.h"

/* Appends the processes that match the extended regular expression, oldest first. Leaves out perfspy and its ancestors,
 * whose command lines hold the pattern, and what cannot be sampled: zombies and kernel threads. */
MUST_CHECK struct error *pgrep_find(const char *pattern, pid_list *matches);

/* Whether the pattern names its program or its script, and not only an argument. */
bool pgrep_matches_program(const char *pattern, pid_t pid);
