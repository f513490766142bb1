/* Follows one sample's links, from thread to thread, to the root cause of its wait. */
#pragma once

#include "profile/analysis/causes/wait_links.h"

#define MAX_CHAIN_LENGTH 16

struct chain {
    size_t length;
    uint32_t samples[MAX_CHAIN_LENGTH];       /* The victim's first. */
    struct wait_link links[MAX_CHAIN_LENGTH]; /* What each waits for. All but the last are LINK_THREAD. */
    bool is_cycle; /* The last link leads to an earlier thread. It is then LINK_UNKNOWN, as in a chain that was cut. */
};

void chain_follow(const struct wait_links *links, uint32_t sample, struct chain *chain);
