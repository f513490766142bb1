/* Functions with one name in one script, such as lambdas, differ only in their first lines. A snapshot has those in
 * their names, as in "run (m.py:12)". An edit moves the lines, so the functions are paired by order. */
#pragma once

#include "profile/names/identity_names.h"
#include "profile/snapshot/snapshot.h"

/* The identity, which must have a file, with that line; or as it is for line 0. The caller frees it. */
char *line_pairs_name(const char *identity, uint32_t line);

/* Returns, for each function, the line that its name must have to be stored, or 0. `set` names the functions. */
uint32_t *line_pairs_own(const struct snapshot *snapshot, const struct identity_names *set);

/* The same for a comparison: partners get the new side's line. Where it is not clear which are partners, all get 0, and
 * so are added up. */
void line_pairs_find(const struct snapshot *const sides[SIDE_COUNT], const struct identity_names sets[SIDE_COUNT],
                     uint32_t *lines[SIDE_COUNT]);
