/* Reads what --budget is given. */
#pragma once

#include "profile/gate/budget.h"

/* The budget points to `text`. On failure it has nothing to release, and the error is a usage error. */
MUST_CHECK struct error *budget_parse(const char *text, struct budget *budget);
