/* Holds and their totals, for people. Stacks start at the innermost call. */
#pragma once

#include <stdio.h>

#include "profile/names/frame_names.h"

/* "GIL" for the GIL. Untrusted bytes. */
const char *locks_name(const struct profile *profile, uint32_t lock);

/* A line about the hold, and at most `max_frames` lines of its stack. */
void locks_print_hold(FILE *stream, const struct frame_names *names, const struct hold *hold,
                      const struct waiter *waiters, const struct view_options *options, size_t max_frames);

/* The table of locks, the ranking of culprits, and the waiting that has none, on stdout. */
void locks_print_totals(const struct profile *profile, const struct view_options *options);
