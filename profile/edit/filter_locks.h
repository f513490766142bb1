/* The part of a filter that keeps the holders of a lock, or its waiters. Private to the filter. */
#pragma once

#include "profile/edit/filter.h"

/* Leaves what a recording of only those threads would have had. On failure the profile is unchanged. */
MUST_CHECK struct error *filter_apply_locks(const struct filter *filter, struct profile *profile);
