#include "profile/analysis/causes/chain.h"

static bool has_thread(const struct profile *profile, const struct chain *chain, uint32_t thread)
{
    for (size_t i = 0; i < chain->length; i++)
        if (profile->samples.items[chain->samples[i]].thread == thread)
            return true;
    return false;
}

void chain_follow(const struct wait_links *links, uint32_t sample, struct chain *chain)
{
    chain->length = 0;
    for (;;) {
        struct wait_link *link = &chain->links[chain->length];
        *link = wait_links_follow(links, sample);
        chain->samples[chain->length++] = sample;
        sample = link->sample;
        chain->is_cycle = link->type == LINK_THREAD &&
                          has_thread(links->profile, chain, links->profile->samples.items[sample].thread);
        if (link->type == LINK_THREAD && (chain->is_cycle || chain->length == MAX_CHAIN_LENGTH))
            link->type = LINK_UNKNOWN;
        if (link->type != LINK_THREAD)
            return;
    }
}
