#include "profile/analysis/reasons.h"

#include "profile/analysis/view_labels.h"

static struct reason reason_of(const struct profile *profile, const struct sample *sample)
{
    static const char *const awake[THREAD_STATE_COUNT] = {
        [THREAD_RUNNING] = "[running]", [THREAD_RUNNABLE] = "a CPU", [THREAD_STOPPED] = "a debugger or SIGCONT"};
    if (sample->state != THREAD_RUNNING && state_leaf_of(profile, sample) >= THREAD_STATE_COUNT)
        return (struct reason){profile_lock_name(profile, sample->waits_for), THREAD_SLEEPING, .is_lock_like = true};
    if (sample->is_suspended)
        return (struct reason){sample->state == THREAD_RUNNABLE ? "a task's turn on its loop" : "what a task awaits",
                               .state = sample->state};
    if (awake[sample->state])
        return (struct reason){awake[sample->state], .state = sample->state};
    bool is_disk = sample->state == THREAD_DISK && sample->wait_kind == WAIT_NONE;
    const struct wait_traits *traits = wait_traits(is_disk ? WAIT_DISK : sample->wait_kind);
    return (struct reason){traits->noun, traits == wait_traits(WAIT_DISK) ? THREAD_DISK : THREAD_SLEEPING,
                           .is_lock_like = traits->is_lock_like};
}

static uint32_t add_reason(struct reasons *reasons, struct reason reason)
{
    uint32_t place = interner_add_text(&reasons->names, reason.name);
    reason.name = interner_get(&reasons->names, place);
    if (place == reasons->list.count)
        ARRAY_PUSH(&reasons->list, reason);
    return place;
}

uint32_t reasons_add(struct reasons *reasons, const struct sample *sample)
{
    const struct profile *profile = reasons->profile;
    uint32_t activity = (uint32_t)sample->wait_kind << 16 | (uint32_t)sample->state << 8 | !!sample->is_suspended;
    uint64_t key = map_key_of_pair((uint32_t)state_leaf_of(profile, sample), activity);
    uint64_t place = MAP_GET_OR_PUT(&reasons->places, key, add_reason(reasons, reason_of(profile, sample)) + 1ULL) - 1;
    reasons->list.items[place].weight += sample->weight;
    return (uint32_t)place;
}

static int compare_reasons(const void *first, const void *second)
{
    const struct reason *a = first, *b = second;
    return COMPARE(b->weight, a->weight) ?: strcmp(a->name, b->name);
}

void reasons_rank(struct reasons *reasons)
{
    ARRAY_EACH(sample, &reasons->profile->samples) {
        if (sample->state != THREAD_RUNNING)
            reasons_add(reasons, sample);
    }
    ARRAY_SORT(&reasons->list, compare_reasons);
}

void reasons_deinit(struct reasons *reasons)
{
    free(reasons->list.items);
    interner_deinit(&reasons->names);
    map_deinit(&reasons->places);
}
