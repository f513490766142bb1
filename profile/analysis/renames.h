/* Finds the functions that have only changed their names between two profiles. */
#pragma once

#include "profile/analysis/call_graph.h"

struct rename {
    const char *old_name, *new_name; /* They point into the two profiles. */
};

typedef ARRAY(struct rename) rename_list;

/* The profiles are sums of identity_add_stacks(), labelled by identity_names_match(). A function that only the old one
 * has is paired with one that only the new one has if they have the same place among their callers and callees, and a
 * like share of the time. Each is in at most one pair. Sorted by the old name. The caller frees the items. */
rename_list renames_find(const struct profile *before, const struct profile *after);

/* The same, given their graph. */
rename_list renames_find_in(const struct call_graph *graph, const struct profile *before, const struct profile *after);
