#include "sampler/capture/locks/hold_state.h"

#include <sys/param.h>

static uint64_t length_of(struct time_range range)
{
    return range.until_ns > range.from_ns ? range.until_ns - range.from_ns : 0;
}

void hold_begin(struct hold_state *hold, pid_t owner, uint64_t generation, uint64_t earliest_ns, uint64_t seen_ns)
{
    struct time_range instant = {seen_ns, seen_ns};
    map_deinit(&hold->waiter_places);
    *hold = (struct hold_state){
        .owner = owner,
        .generation = generation,
        .earliest_ns = earliest_ns,
        .seen = instant,
        .proof = instant,
        .longest_proof = instant,
        .waiters = {.items = hold->waiters.items, .capacity = hold->waiters.capacity},
    };
}

void hold_prove(struct hold_state *hold, uint64_t from_ns, uint64_t until_ns)
{
    from_ns = MAX(from_ns, hold->seen.from_ns);
    if (from_ns > hold->proof.until_ns)
        hold->proof.from_ns = from_ns;
    hold->proof = (struct time_range){MIN(hold->proof.from_ns, from_ns), MAX(hold->proof.until_ns, until_ns)};
    hold->seen.until_ns = MAX(hold->seen.until_ns, until_ns);
    if (length_of(hold->proof) > length_of(hold->longest_proof))
        hold->longest_proof = hold->proof;
}

void hold_add_waiter(struct hold_state *hold, pid_t pid, pid_t tid, uint64_t since_ns, uint64_t now_ns)
{
    struct hold_waiter first = {pid, tid, {.from_ns = since_ns}};
    MAP_ITEM(&hold->waiter_places, (uint64_t)tid, &hold->waiters, first)->waited.until_ns = now_ns;
}

void hold_measure(const struct hold_state *hold, uint64_t ended_by_ns, uint64_t max_unproved_ns,
                  struct hold_report *report)
{
    struct time_range least = hold->longest_proof;
    struct time_range most = {hold->earliest_ns ?: hold->seen.from_ns, MAX(ended_by_ns, hold->seen.until_ns)};
    struct time_range likely = least;
    if (least.from_ns - hold->seen.from_ns <= max_unproved_ns)
        likely.from_ns = most.from_ns + (hold->seen.from_ns - most.from_ns) / 2;
    if (hold->seen.until_ns - least.until_ns <= max_unproved_ns)
        likely.until_ns = hold->seen.until_ns + (most.until_ns - hold->seen.until_ns) / 2;

    report->start_ns = likely.from_ns;
    report->duration_ns = length_of(likely);
    report->proved_ns = length_of(least);
    report->error_ns = MAX(length_of(likely) - length_of(least), length_of(most) - length_of(likely));
    report->began_earlier = !hold->earliest_ns;
    report->is_open = !ended_by_ns;
    uint64_t first_in_line_ns = UINT64_MAX;
    ARRAY_EACH(waiter, &hold->waiters) {
        bool waited_to_the_end = waiter->waited.until_ns == hold->swept_ns;
        struct time_range waited = {MAX(waiter->waited.from_ns, likely.from_ns),
                                    waited_to_the_end ? likely.until_ns
                                                      : MIN(waiter->waited.until_ns, likely.until_ns)};
        if (!length_of(waited))
            continue;
        ARRAY_PUSH(&report->waiters, (struct reported_waiter){waiter->pid, waiter->tid, length_of(waited)});
        uint64_t in_line_ns = waiter->tid == hold->last_seen_owner ? 0 : waiter->waited.from_ns;
        if (ended_by_ns && waited_to_the_end && in_line_ns < first_in_line_ns) {
            first_in_line_ns = in_line_ns;
            report->successor = waiter->tid;
        }
    }
}
