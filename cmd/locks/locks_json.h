/* Locks, holds, culprits and waits, for scripts. Each gives a new array. Stacks start at the root. */
#pragma once

#include <jansson.h>

#include "profile/analysis/view.h"

json_t *locks_json(const struct profile *profile);
json_t *locks_holds_json(const struct profile *profile, const struct view_options *options);
json_t *locks_culprits_json(const struct profile *profile, const struct view_options *options);
json_t *locks_waits_json(const struct profile *profile, const struct view_options *options);
