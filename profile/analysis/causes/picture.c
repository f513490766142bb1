#include "profile/analysis/causes/picture.h"

#include "base/memory.h"
#include "profile/edit/copier.h"

/* The frame that stands for the end of a chain where that is not a sample; or NULL. The caller frees it. */
static char *name_marker(const struct profile *profile, const struct wait_link *link)
{
    if (link->type == LINK_NOT_SAMPLED)
        return must_format("[not sampled: %s]", profile_string(profile, link->wake->waker_name));
    if (link->type == LINK_HANDING_OVER)
        return must_strdup(FRAME_NAME_HANDING_OVER);
    return link->type == LINK_NOT_ENDED || link->type == LINK_UNKNOWN ? must_strdup("[cause unknown]") : NULL;
}

void causes_to_profile(struct profile *picture, const struct profile *profile, const struct cause_query *query)
{
    profile_init(picture, false);
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, profile, picture);
    copier_set_facts(&copier);
    copier_add_notes(&copier);
    picture->duration_ns = profile->duration_ns;
    CLEANUP(wait_links_deinit) struct wait_links links;
    wait_links_init(&links, profile);
    struct chain chain;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        if (!cause_query_covers(profile, query, i))
            continue;
        chain_follow(&links, i, &chain);
        const struct sample *root = &profile->samples.items[chain.samples[chain.length - 1]];
        struct sample sample = {.weight = profile->samples.items[i].weight,
                                .thread = copier_thread(&copier, root->thread),
                                .stack = copier_stack(&copier, root->stack),
                                .state = root->state};
        AUTO_FREE char *marker = name_marker(profile, &chain.links[chain.length - 1]);
        if (marker) {
            /* The victim's own stack would read as if it were the cause. */
            sample.stack = profile_add_stack(picture, chain.length > 1 ? sample.stack : STACK_EMPTY,
                                             profile_add_marker(picture, marker));
            sample.state = THREAD_RUNNING;
        }
        profile_add_sample(picture, &sample);
    }
}
