/* The part of a filter that tries --focus and --ignore on frames. Private to the filter. */
#pragma once

#include "profile/edit/filter.h"

/* For each stack and each state's leaf, whether it matches --focus and --ignore. One of all zeros may be released. */
struct frame_sieve {
    const struct filter *filter;
    const struct profile *profile;
    ARRAY(struct expression) expressions;
    uint8_t *stack_matches, *leaf_matches;
};

/* Fails on a pattern that is no regular expression. The profile must get no new stacks meanwhile. */
MUST_CHECK struct error *frame_sieve_init(struct frame_sieve *sieve, const struct filter *filter,
                                          const struct profile *profile);
void frame_sieve_deinit(struct frame_sieve *sieve);

bool frame_sieve_keeps_stack(const struct frame_sieve *sieve, uint32_t stack);
bool frame_sieve_keeps_sample(const struct frame_sieve *sieve, const struct sample *sample);
