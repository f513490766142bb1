#include "told.h"

#include <inttypes.h>

#include "base/clock.h"

static const char *tell_link(const struct profile *profile, const struct cause *cause, const struct chain_step *step)
{
    const char *via = wait_kind_name(step->link.via);
    switch (step->link.type) {
    case LINK_NONE:
        return step->state == THREAD_RUNNING ? "" : scratch_format(" [%s]", thread_state_name(step->state));
    case LINK_THREAD:
        return scratch_format(step->link.evidence == EVIDENCE_OWNER ? " =%s=>" : " -%s->", via);
    case LINK_NOT_SAMPLED:
        return scratch_format(" [not sampled: %s]", profile_string(profile, step->link.wake->waker_name));
    case LINK_HANDING_OVER:
        return " [handing over]";
    case LINK_OUTSIDE:
        return scratch_format(" [%s]", via);
    case LINK_NOT_ENDED:
        return " [not ended]";
    default:
        return cause->is_cycle ? " [cycle]" : " [unknown]";
    }
}

static const char *tell(const struct profile *profile, const bool *is_chosen)
{
    CLEANUP(causes_deinit) struct causes causes;
    causes_find(&causes, profile, &(struct cause_query){.is_chosen = is_chosen});
    char *text = must_strdup("");
    uint64_t sum_ns = 0;
    ARRAY_EACH(cause, &causes.items) {
        if (cause > causes.items.items && cause->waited_ns > cause[-1].waited_ns)
            cr_assert_fail("the causes are out of order");
        sum_ns += cause->waited_ns;
        must_append(&text, "\n%" PRIu64, (uint64_t)(cause->waited_ns / NS_PER_MS));
        ARRAY_EACH(step, &cause->steps) {
            bool is_merged = cause->is_merged && step->link.type != LINK_THREAD;
            must_append(&text, " %s:%s%s%s", profile_string(profile, profile->threads.items[step->thread].name),
                        profile_frame_name(profile, profile_leaf(profile, step->own_stack)), is_merged ? "+" : "",
                        tell_link(profile, cause, step));
        }
    }
    cr_assert_eq(sum_ns, causes.explained_ns);
    cr_assert(is_chosen ? sum_ns == causes.total_ns : sum_ns <= causes.total_ns);
    return scratch_own(text);
}

const char *tell_locks(const struct profile *profile)
{
    return tell(profile, NULL);
}

const char *tell_thread(const struct profile *profile, uint32_t thread)
{
    AUTO_FREE bool *is_chosen = must_zalloc(profile->samples.count + 1);
    for (size_t i = 0; i < profile->samples.count; i++)
        is_chosen[i] = profile->samples.items[i].thread == thread;
    return tell(profile, is_chosen);
}

void assert_told(const char *told, const char *expected)
{
    cr_assert_str_eq(told, expected);
}
