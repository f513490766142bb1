#include <criterion/criterion.h>

#include "base/clock.h"
#include "base/memory.h"
#include "profile/analysis/hold_stacks.h"
#include "profile/analysis/holds.h"
#include "sketch/sketch.h"

/* Each of its waiters waited throughout. */
static void add_hold(struct profile *profile, uint32_t lock, uint32_t stack, uint64_t ms, uint32_t waiter_count)
{
    struct hold hold = {.duration_ns = ms * NS_PER_MS, .lock = lock, .stack = stack, .waiter_count = waiter_count};
    hold.first_waiter = (uint32_t)profile->waiters.count;
    ARRAY_PUSH(&profile->holds, hold);
    for (uint32_t i = 0; i < waiter_count; i++)
        ARRAY_PUSH(&profile->waiters, (struct waiter){.waited_ns = hold.duration_ns});
}

static uint32_t python_stack(struct profile *profile, const char *file, uint32_t line)
{
    struct frame frame = {.kind = FRAME_INTERPRETED,
                          .language = LANGUAGE_PYTHON,
                          .line = line,
                          .name = profile_add_string(profile, "run")};
    frame.file = profile_add_string(profile, file);
    return profile_add_stack(profile, STACK_EMPTY, profile_add_frame(profile, &frame));
}

Test(holds, culprits_are_ranked_by_the_waiting_they_caused_and_not_by_time_held)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    uint32_t lock = sketch_lock(&profile, "cache");
    uint32_t harmless = sketch_stack(&profile, "main|scan"), harmful = sketch_stack(&profile, "main|flush");
    add_hold(&profile, lock, harmless, 900, 0);
    add_hold(&profile, lock, harmful, 20, 3);
    add_hold(&profile, lock, STACK_EMPTY, 50, 1);
    add_hold(&profile, lock, harmful, 10, 1);
    AUTO_FREE culprit_list culprits = holds_by_culprit(&profile);
    cr_assert_eq(culprits.count, 3);
    cr_assert(culprits.items[0].stack == harmful && culprits.items[2].stack == harmless);
    cr_assert_eq(culprits.items[0].waited_ns, 70 * NS_PER_MS);
    cr_assert_eq(culprits.items[0].median_ns, 15 * NS_PER_MS);
    cr_assert_eq(culprits.items[0].p99_ns, 20 * NS_PER_MS);
}

Test(holds, culprits_merge_lines_but_not_files_callers_or_locks)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    uint32_t gil = sketch_lock(&profile, "gil"), other = sketch_lock(&profile, "other");
    add_hold(&profile, gil, python_stack(&profile, "a.py", 1), 50, 1);
    add_hold(&profile, gil, python_stack(&profile, "a.py", 2), 50, 1);
    add_hold(&profile, gil, python_stack(&profile, "b.py", 1), 10, 1);
    add_hold(&profile, other, python_stack(&profile, "a.py", 1), 10, 1);
    add_hold(&profile, other, sketch_stack(&profile, "get|write"), 10, 1);
    add_hold(&profile, other, sketch_stack(&profile, "put|write"), 10, 1);
    AUTO_FREE culprit_list culprits = holds_by_culprit(&profile);
    cr_assert_eq(culprits.count, 5);
    cr_assert_eq(culprits.items[0].count, 2);
}

static uint32_t without_its_last_line(struct profile *profile, uint32_t stack)
{
    struct stack_node node = profile->stacks.items[stack];
    struct frame frame = *profile_frame(profile, node.frame);
    frame.line = 0;
    return profile_add_stack(profile, node.caller, profile_add_frame(profile, &frame));
}

Test(holds, a_hold_has_the_calls_that_most_sights_of_it_share)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    uint32_t sort = sketch_stack(&profile, "main|rebuild|sort"), hash = sketch_stack(&profile, "main|rebuild|hash");
    uint32_t rebuild = without_its_last_line(&profile, sketch_stack(&profile, "main|rebuild"));
    uint32_t elsewhere = sketch_stack(&profile, "other");
    cr_assert_eq(stacks_mostly_shared(&profile, (uint32_t[]){hash, sort, sort}, 3), rebuild);
    cr_assert_eq(stacks_mostly_shared(&profile, (uint32_t[]){hash, sort, sort, sort, sort}, 5), sort);
    cr_assert_eq(stacks_mostly_shared(&profile, (uint32_t[]){elsewhere, sort, sort}, 3), sort);
    cr_assert_eq(stacks_mostly_shared(&profile, NULL, 0), STACK_EMPTY);
}

Test(holds, culprits_merge_the_calls_that_one_hold_has_spanned_and_those_into_the_kernel)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    uint32_t lock = sketch_lock(&profile, "cache"), flush = sketch_stack(&profile, "main|flush");
    uint32_t rebuild = without_its_last_line(&profile, sketch_stack(&profile, "main|rebuild"));
    add_hold(&profile, lock, sketch_stack(&profile, "main|rebuild|sort"), 50, 1);
    add_hold(&profile, lock, sketch_stack(&profile, "main|rebuild|hash|mix"), 50, 1);
    add_hold(&profile, lock, rebuild, 60, 1);
    add_hold(&profile, lock, sketch_stack(&profile, "main|flush|kernel:write"), 20, 1);
    add_hold(&profile, lock, sketch_stack(&profile, "main|flush|kernel:fsync"), 20, 1);
    add_hold(&profile, lock, sketch_stack(&profile, "main"), 10, 1);
    AUTO_FREE culprit_list culprits = holds_by_culprit(&profile);
    cr_assert_eq(culprits.count, 3);
    cr_assert(culprits.items[0].stack == rebuild && culprits.items[0].count == 3);
    cr_assert(culprits.items[1].stack == flush && culprits.items[1].count == 2);
}

Test(holds, percentiles_do_not_depend_on_the_order_of_the_holds)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    uint32_t lock = sketch_lock(&profile, "cache");
    for (uint64_t i = 0; i < 201; i++)
        add_hold(&profile, lock, STACK_EMPTY, i * 37 % 201 + 1, 0);
    AUTO_FREE culprit_list culprits = holds_by_culprit(&profile);
    cr_assert_eq(culprits.items[0].total_ns, 20301 * NS_PER_MS);
    cr_assert_eq(culprits.items[0].median_ns, 101 * NS_PER_MS);
    cr_assert_eq(culprits.items[0].p99_ns, 199 * NS_PER_MS);
    cr_assert_eq(culprits.items[0].longest_ns, 201 * NS_PER_MS);
}

Test(holds, locks_are_ranked_by_waiting_and_a_doubtful_one_shows_only_once_used)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    uint32_t idle = sketch_lock(&profile, "idle"), doubtful = sketch_lock(&profile, "doubtful");
    uint32_t busy = sketch_lock(&profile, "busy"), wanted = sketch_lock(&profile, "wanted");
    struct profile_lock *locks = profile.locks.items;
    locks[doubtful].is_unsure = locks[wanted].is_unsure = true;
    locks[busy].held_ns = locks[busy].watched_ns + NS_PER_MS;
    locks[wanted].held_ns = locks[wanted].waited_ns = locks[wanted].watched_ns / 4;
    add_hold(&profile, wanted, STACK_EMPTY, 30, 1);
    add_hold(&profile, wanted, STACK_EMPTY, 20, 1);
    AUTO_FREE lock_total_list totals = holds_by_lock(&profile);
    cr_assert_eq(totals.count, 3);
    cr_assert(totals.items[0].lock == wanted && totals.items[1].lock == busy && totals.items[2].lock == idle);
    cr_assert(totals.items[0].hold_count == 2 && totals.items[0].longest_ns == 30 * NS_PER_MS);
    cr_assert_float_eq(totals.items[0].held_fraction, 0.25, 1e-9);
    cr_assert_float_eq(totals.items[1].held_fraction, 1, 1e-9);
}

Test(holds, the_collector_is_a_culprit_apart_from_the_code_that_set_it_off)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    uint32_t lock = sketch_lock(&profile, "cache"), work = python_stack(&profile, "app.py", 3);
    uint32_t collector = profile_add_stack(&profile, work, profile_add_marker(&profile, "[gc]"));
    add_hold(&profile, lock, collector, 50, 1);
    add_hold(&profile, lock, work, 20, 1);
    AUTO_FREE culprit_list culprits = holds_by_culprit(&profile);
    cr_assert_eq(culprits.count, 2);
    cr_assert(culprits.items[0].stack == collector && culprits.items[1].stack == work);
}
