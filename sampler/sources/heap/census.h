/* Counts the objects of a running interpreter. It only reads, and the process is not stopped. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "profile/census.h"

/* Adds them to `census`. An error names the process. */
MUST_CHECK struct error *census_take(pid_t pid, struct census *census);
