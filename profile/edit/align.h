/* Keeps a function one function when profiles of two checkouts, machines or versions of a program are added up. */
#pragma once

#include "profile/profile.h"

/* Gives the frames of `part` the paths and first lines that the same functions have in `sum`. Afterwards `part` is good
 * only to be copied from. */
void profile_align(struct profile *part, const struct profile *sum);
