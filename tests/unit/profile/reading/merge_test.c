#include "profile/edit/merge.h"
#include "shown.h"

/* A rate of 0 is an unknown one. */
static void init_at_rate(struct profile *profile, uint32_t rate_hz, const char *frames, double weight)
{
    sketch_init(profile);
    profile->rate_hz = rate_hz;
    profile->ns_per_weight = rate_hz ? (double)NS_PER_S / rate_hz : 0;
    sketch_sample(profile, frames, weight);
}

static struct error *add_at_rate(struct merger *merger, uint32_t rate_hz, const char *frames, double weight)
{
    PROFILE next;
    init_at_rate(&next, rate_hz, frames, weight);
    return merger_add(merger, &next);
}

Test(merge, a_second_counts_the_same_at_any_rate)
{
    PROFILE sum;
    init_at_rate(&sum, 300, "a", 300);
    struct merger merger = {.sum = &sum};
    cr_assert_null(add_at_rate(&merger, 900, "b", 900));
    cr_assert_null(add_at_rate(&merger, 100, "c", 100));
    merger_finish(&merger);
    assert_folded(&sum, "a 900\nb 900\nc 900\n");
    cr_assert_eq(sum.rate_hz, 900);
    assert_noted(&sum, "as samples at 900 Hz");
}

Test(merge, an_unknown_rate_adds_one_for_one_unless_the_known_rates_differ)
{
    PROFILE sum;
    init_at_rate(&sum, 0, "a", 3);
    struct merger merger = {.sum = &sum};
    cr_assert_null(add_at_rate(&merger, 100, "a", 4));
    assert_refused(add_at_rate(&merger, 200, "a", 5), "does not tell its rate");
    merger_finish(&merger);
    assert_folded(&sum, "a 7\n");
    cr_assert_eq(sum.ns_per_weight, 0);
}

Test(merge, different_things_are_not_added)
{
    PROFILE sum;
    PROFILE next;
    init_at_rate(&sum, 100, "a", 1);
    init_at_rate(&next, 0, "a", 1);
    struct merger merger = {.sum = &sum};
    next.mode = MODE_WALL;
    assert_refused(merger_add(&merger, &next), "counts wall-clock time, and what came before it counts CPU time");
    next.lock_role = LOCK_ROLE_HOLDER;
    assert_refused(merger_add(&merger, &next), "only lock holders");
    next.unit = profile_add_string(&next, "bytes");
    assert_refused(merger_add(&merger, &next), "counts bytes, and what came before it counts samples");
    assert_folded(&sum, "a 1\n");
}

Test(merge, times_do_not_wrap)
{
    PROFILE sum;
    PROFILE next;
    init_at_rate(&sum, 100, "a", 1);
    init_at_rate(&next, 100, "b", 1);
    sum.duration_ns = next.duration_ns = 1ULL << 62;
    assert_refused(merger_add(&(struct merger){.sum = &sum, .wants_timeline = true}, &next), "span centuries");
    assert_folded(&sum, "a 1\n");
}

Test(merge, an_empty_profile_has_no_say_in_the_unit)
{
    PROFILE sum;
    profile_init(&sum, false);
    struct merger merger = {.sum = &sum};
    cr_assert_null(add_at_rate(&merger, 100, "a", 2));
    merger_finish(&merger);
    assert_folded(&sum, "a 2\n");
    cr_assert_eq(sum.rate_hz, 100);
}

static uint64_t time_of_second_profile(int pid)
{
    PROFILE sum;
    PROFILE next;
    init_at_rate(&sum, 100, "a", 1);
    init_at_rate(&next, 100, "b", 1);
    sum.wall_start_ns = next.wall_start_ns = 1000 * NS_PER_S;
    next.threads.items[0].pid = pid;
    cr_assert_null(merger_add(&(struct merger){.sum = &sum, .wants_timeline = true}, &next));
    return sum.samples.items[1].ts_ns - sum.start_ns;
}

Test(merge, only_different_processes_that_ran_at_once_share_a_stretch_of_time)
{
    cr_assert_eq(time_of_second_profile(9), 0);
    cr_assert_eq(time_of_second_profile(7), 10 * NS_PER_S);
}

Test(merge, a_hold_keeps_its_lock_its_holder_and_its_waiters)
{
    PROFILE sum;
    PROFILE next;
    init_at_rate(&sum, 100, "a", 1);
    sketch_thread(&sum, 7, 8, "other");
    sketch_lock(&sum, "first");
    sketch_lock(&sum, "shared");
    ARRAY_PUSH(&sum.waiters, (struct waiter){0});
    init_at_rate(&next, 100, "b", 1);
    uint32_t waiter = sketch_thread(&next, 7, 9, "waiter"), lock = sketch_lock(&next, "shared");
    next.samples.items[0].held = profile_add_lock_set(&next, LOCK_SET_EMPTY, lock);
    ARRAY_PUSH(&next.waiters, (struct waiter){waiter, 5});
    ARRAY_PUSH(&next.holds, (struct hold){.lock = lock, .waiter_count = 1, .successor = waiter + 1});
    cr_assert_null(merger_add(&(struct merger){.sum = &sum}, &next));

    const struct hold *hold = &sum.holds.items[0];
    cr_assert(hold->lock == 2 && sum.lock_sets.items[sum.samples.items[1].held].lock == 2);
    cr_assert_eq(sum.locks.items[2].watched_ns, 20 * NS_PER_S);
    cr_assert_eq(sum.threads.items[hold->thread].tid, 7);
    cr_assert_eq(sum.threads.items[sum.waiters.items[hold->first_waiter].thread].tid, 9);
    cr_assert_eq(sum.threads.items[hold->successor - 1].tid, 9);
}

Test(merge, the_sum_is_what_one_profile_of_all_the_samples_would_be)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        PROFILE sum;
        PROFILE next;
        PROFILE whole;
        sketch_init(&sum);
        sketch_init(&next);
        sketch_init(&whole);
        sketch_random(&sum, seed, 100, false);
        sketch_random(&next, seed + 100, 100, true);
        sketch_random(&whole, seed, 100, false);
        sketch_random(&whole, seed + 100, 100, false);
        cr_assert_null(merger_add(&(struct merger){.sum = &sum, .wants_timeline = seed % 2}, &next));
        cr_assert_str_eq(folded_text(&sum, true), folded_text(&whole, true), "seed %d", (int)seed);
        cr_assert_eq(sum.has_timeline, seed % 2);
    }
}
