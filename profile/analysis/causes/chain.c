#include "profile/analysis/causes/chain.h"

#define MAX_QUEUE_LENGTH 32

static bool has_thread(const struct profile *profile, const struct chain *chain, uint32_t thread)
{
    for (size_t i = 0; i < chain->length; i++)
        if (profile->samples.items[chain->samples[i]].thread == thread)
            return true;
    return false;
}

static bool waits_for_unknown_lock(const struct sample *sample)
{
    return sample_is_asleep(sample) && sample->wait_kind == WAIT_LOCK && !sample->waits_for;
}

/* Where each waiter sleeps on a futex of its own, it is woken by the waiter before it. Those that wait in the same code
 * are one queue, and all wait for whoever holds up its head. */
static struct wait_link follow_queue(const struct wait_links *links, uint32_t waiter)
{
    const struct sample *samples = links->profile->samples.items;
    struct wait_link link = wait_links_follow(links, waiter);
    for (int i = 0; i < MAX_QUEUE_LENGTH && link.type == LINK_THREAD && waits_for_unknown_lock(&samples[waiter]) &&
                    waits_for_unknown_lock(&samples[link.sample]) && link.sample != waiter &&
                    wait_links_path(links, link.sample) == wait_links_path(links, waiter);
         i++)
        link = wait_links_follow(links, link.sample);
    return link;
}

void chain_follow(const struct wait_links *links, uint32_t sample, struct chain *chain)
{
    chain->length = 0;
    for (;;) {
        struct wait_link *link = &chain->links[chain->length];
        *link = follow_queue(links, sample);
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
