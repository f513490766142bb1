/* Reads folded stacks, and makes claims about the share of samples whose stack matches a pattern.
 *
 * A pattern is a run of frames with ";" between them, such as "main;...;flush*". It may match anywhere in a stack.
 * "*" stands for any text within a frame, and "..." for any number of frames. A first frame of "^" and a last one of
 * "$" tie the pattern to the root and to the leaf. */
#pragma once

#include <stddef.h>

#include "base/array.h"

struct folded_stack {
    const char *const *frames; /* Root first, and ending in NULL. */
    size_t depth;
    double count;
};

/* Everything in it lasts until the test ends. */
struct folded {
    ARRAY(struct folded_stack) stacks;
    double total;
    const char *summary, *messages; /* What perfspy printed on stdout and stderr, if it came from a recording. */
};

/* Fails the test if a line is malformed. */
struct folded folded_parse(const char *text);

double folded_count(const struct folded *profile, const char *pattern);

/* The stack with the most samples. */
const struct folded_stack *folded_hottest(const struct folded *profile);

/* How many of the stack's frames have exactly this name. */
size_t folded_count_frames(const struct folded_stack *stack, const char *name);

/* Each of these fails, showing the hottest stacks, if its claim is false or there are too few samples to tell.
 * assert_share allows for chance, by a margin that shrinks as the number of samples grows. */
void assert_share(const struct folded *profile, const char *pattern, double expected_pct);
void assert_share_at_least(const struct folded *profile, const char *pattern, double minimum_pct);
void assert_nearly_all(const struct folded *profile, const char *pattern);
void assert_some(const struct folded *profile, const char *pattern);
void assert_none(const struct folded *profile, const char *pattern);
