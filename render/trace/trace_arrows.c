#include "render/trace/trace_arrows.h"

#include <sys/param.h>

#include "base/memory.h"
#include "profile/analysis/causes/wait_ends.h"
#include "render/trace/trace.h"

/* How many of a holder's wakes are compared with the end of its hold. */
#define MAX_CANDIDATES 256

/* A wake of one sampled thread by another. */
struct handoff {
    uint64_t ts_ns, waited_ns;
    uint32_t waker, sleeper;
    uint32_t lock; /* The one that the sleeper waited for, or LOCK_NONE. */
    enum wait_kind via;
    bool has_arrow;
};

typedef ARRAY(struct handoff) handoff_list;

static int compare_by_waker(const void *first, const void *second)
{
    const struct handoff *a = first, *b = second;
    return COMPARE(a->waker, b->waker) ?: COMPARE(a->ts_ns, b->ts_ns) ?: COMPARE(a->sleeper, b->sleeper);
}

static int compare_by_wait(const void *first, const void *second)
{
    const struct handoff *a = first, *b = second;
    return COMPARE(b->waited_ns, a->waited_ns) ?: compare_by_waker(a, b);
}

static int compare_ends(const void *first, const void *second)
{
    const struct arrow_end *a = first, *b = second;
    return COMPARE(a->thread, b->thread) ?: COMPARE(a->at_ns, b->at_ns) ?: COMPARE(a->flow_id, b->flow_id);
}

/* By waker and time. */
static handoff_list find_handoffs(const struct profile *profile)
{
    handoff_list handoffs = {0};
    if (!profile->wakes.count)
        return handoffs;
    CLEANUP(wait_ends_deinit) struct wait_ends ends;
    wait_ends_init(&ends, profile);
    const struct ended_wait *waits = ends.of_wakes;
    for (size_t i = 0; i < profile->wakes.count; i++) {
        const struct wake *wake = &profile->wakes.items[i];
        uint32_t waker = wake->source == WAKE_BY_THREAD ? wait_ends_waker(&ends, wake) : 0;
        /* A filter keeps the wakes that end its waits, however late they come. */
        bool is_in_view = wake->ts_ns >= profile->start_ns && wake->ts_ns - profile->start_ns < profile->duration_ns;
        if (!waker || waker - 1 == wake->thread || !is_in_view)
            continue;
        struct handoff handoff = {.ts_ns = wake->ts_ns, .waker = waker - 1, .sleeper = wake->thread, .via = wake->via};
        if (waits[i].first != NO_SAMPLE) {
            const struct sample *sample = &profile->samples.items[waits[i].first];
            handoff.waited_ns = wake->ts_ns - sample->ts_ns;
            handoff.lock = sample->waits_for;
            handoff.via = wake_means(wake, sample);
        }
        ARRAY_PUSH(&handoffs, handoff);
    }
    ARRAY_SORT(&handoffs, compare_by_waker);
    return handoffs;
}

static size_t first_from(const handoff_list *handoffs, const struct handoff *key)
{
    size_t low = 0;
    for (size_t high = handoffs->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_by_waker(&handoffs->items[middle], key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The wake that the end of the hold made, or NULL: its successor's, or else the first of a waiter for its lock. */
static struct handoff *find_release(const struct profile *profile, const handoff_list *handoffs,
                                    const struct placed_hold *placed)
{
    const struct hold *hold = placed->hold;
    uint64_t slack_ns = hold->error_ns + (uint64_t)MIN(profile->ns_per_weight, 0x1p62);
    struct handoff earliest = {.waker = hold->thread,
                               .ts_ns = MAX(placed->start_ns, placed->end_ns - MIN(placed->end_ns, slack_ns))};
    struct handoff *found = NULL;
    size_t first = first_from(handoffs, &earliest);
    for (size_t i = first; i < MIN(handoffs->count, first + MAX_CANDIDATES); i++) {
        struct handoff *handoff = &handoffs->items[i];
        if (handoff->waker != hold->thread || handoff->ts_ns > placed->end_ns + slack_ns)
            break;
        if (handoff->has_arrow)
            continue;
        if (handoff->sleeper + 1 == hold->successor && (!handoff->lock || handoff->lock == hold->lock))
            return handoff;
        if (!found && handoff->lock == hold->lock)
            found = handoff;
    }
    return found;
}

struct arrows arrows_find(const struct profile *profile, placed_hold_list *holds, uint64_t flow_id_base)
{
    struct arrows arrows = {0};
    uint64_t flow_id = flow_id_base;
    AUTO_FREE handoff_list handoffs = find_handoffs(profile);
    ARRAY_EACH(placed, holds) {
        if (!placed->hold->successor)
            continue;
        /* A hold's successor is a guess, and a wake is not. */
        struct handoff *release = find_release(profile, &handoffs, placed);
        if (release)
            release->has_arrow = true;
        placed->flow_id = ++flow_id;
        ARRAY_PUSH(&arrows.ends, (struct arrow_end){.at_ns = placed->end_ns,
                                                    .flow_id = flow_id,
                                                    .thread = release ? release->sleeper : placed->hold->successor - 1,
                                                    .lock = placed->hold->lock});
    }
    ARRAY_KEEP(handoff, &handoffs, !handoff->has_arrow);
    if (handoffs.count > MAX_THREAD_ARROWS) {
        ARRAY_SORT(&handoffs, compare_by_wait);
        arrows.left_out = TAKE_VALUE(handoffs.count, MAX_THREAD_ARROWS) - MAX_THREAD_ARROWS;
    }
    /* Viewers take events of one time in the file's order, where the sleeper's track may come first. */
    uint64_t gap_ns = trace_resolution_ns(profile);
    ARRAY_EACH(handoff, &handoffs) {
        struct arrow_end end = {handoff->ts_ns, ++flow_id,        handoff->waker, true,
                                LOCK_NONE,      handoff->sleeper, handoff->via};
        ARRAY_PUSH(&arrows.ends, end);
        end = (struct arrow_end){end.at_ns + gap_ns, flow_id,        handoff->sleeper, false,
                                 LOCK_NONE,          handoff->waker, end.via};
        ARRAY_PUSH(&arrows.ends, end);
    }
    ARRAY_SORT(&arrows.ends, compare_ends);
    return arrows;
}
