#include "profile/edit/late_names.h"

#include "base/memory.h"

bool frame_is_unnamed(const struct profile *profile, const struct frame *frame)
{
    return (frame->address && frame->kind != FRAME_JIT) ||
           strcmp(profile_frame_name(profile, frame), FRAME_NAME_UNKNOWN) == 0;
}

double late_names_weigh(const struct profile *profile, bool (*is_wanted)(const struct profile *, const struct frame *))
{
    AUTO_FREE bool *has_one = must_zalloc(profile->stacks.count);
    for (size_t id = STACK_EMPTY + 1; id < profile->stacks.count; id++)
        has_one[id] = has_one[profile->stacks.items[id].caller] || is_wanted(profile, profile_leaf(profile, id));
    return ARRAY_SUM(double, sample, &profile->samples, has_one[sample->stack] * sample->weight);
}

/* The tally of a heap is of all that was allocated, so it is scaled rather than counted anew. */
static void lower_tally(struct profile *profile, double earlier_weight)
{
    uint64_t *tally = &profile->tallies[TALLY_UNNAMED];
    if (earlier_weight > 0)
        *tally = (uint64_t)((double)*tally * late_names_weigh(profile, frame_is_unnamed) / earlier_weight + 0.5);
}

void late_names_overwrite(struct profile *profile, const struct frame *frames)
{
    double weight = late_names_weigh(profile, frame_is_unnamed);
    uint32_t count = interner_count(&profile->frames);
    interner_deinit(&profile->frames);
    for (uint32_t id = 0; id < count; id++)
        profile_add_frame(profile, &frames[id]);
    lower_tally(profile, weight);
}

void late_names_expand(struct profile *profile, const frame_id_list *replacements, uint32_t count)
{
    double weight = late_names_weigh(profile, frame_is_unnamed);
    size_t stack_count = profile->stacks.count, sample_count;
    AUTO_FREE uint32_t *stacks = must_zalloc(stack_count * sizeof *stacks);
    for (size_t id = STACK_EMPTY + 1; id < stack_count; id++) {
        struct stack_node node = profile->stacks.items[id];
        stacks[id] = stacks[node.caller];
        if (node.frame >= count || !replacements[node.frame].count) {
            stacks[id] = profile_add_stack(profile, stacks[id], node.frame);
            continue;
        }
        ARRAY_EACH(frame, &replacements[node.frame]) {
            stacks[id] = profile_add_stack(profile, stacks[id], *frame);
        }
    }
    AUTO_FREE struct sample *samples = profile_take_samples(profile, &sample_count);
    for (size_t i = 0; i < sample_count; i++) {
        samples[i].stack = stacks[samples[i].stack];
        profile_add_sample(profile, &samples[i]);
    }
    ARRAY_EACH(hold, &profile->holds) {
        hold->stack = stacks[hold->stack];
    }
    ARRAY_EACH(change, &profile->heap.changes) {
        change->stack = stacks[change->stack];
    }
    lower_tally(profile, weight);
}
