/* How chains are added up into causes, and that no profile is too odd for it. */
#include "base/clock.h"
#include "base/hash.h"
#include "profile/analysis/causes/picture.h"
#include "told.h"

#define TICK_NS (10 * NS_PER_MS)

/* MAIN waits for a lock at that tick alone, while `holder` runs these frames. */
static void add_short_wait(struct profile *profile, int tick, uint32_t lock, uint32_t holder, const char *frames)
{
    sketch_wait(profile, MAIN, tick, tick, "get", WAIT_LOCK, lock);
    sketch_run(profile, holder, tick, tick, frames);
    sketch_wake(profile, MAIN, tick + 0.5, holder);
}

Test(ranking, small_causes_are_added_up_at_their_caller_and_large_ones_stand_alone)
{
    WALL_PROFILE(profile);
    uint32_t lock = sketch_lock(&profile, "m"), slow = sketch_thread(&profile, 7, 8, "slow");
    for (int tick = 1; tick <= 100; tick++)
        add_short_wait(&profile, tick, lock, slow,
                       tick <= 70 ? "main|run|flush" : scratch_format("main|run|f%d", tick));
    assert_told(tell_locks(&profile), "\n700 main:get -lock-> slow:flush\n300 main:get -lock-> slow:run+");
}

Test(ranking, one_long_wait_for_work_with_many_leaves_has_one_cause)
{
    WALL_PROFILE(profile);
    uint32_t slow = sketch_thread(&profile, 7, 8, "slow");
    sketch_wait(&profile, MAIN, 1, 10, "get", WAIT_LOCK, sketch_lock(&profile, "m"));
    for (int tick = 1; tick <= 10; tick++)
        sketch_run(&profile, slow, tick, tick, scratch_format("main|query|f%d", tick));
    sketch_wake(&profile, MAIN, 10.5, slow);
    assert_told(tell_locks(&profile), "\n100 main:get -lock-> slow:query+");
}

Test(ranking, threads_that_ran_the_same_code_are_one_cause_under_the_heaviest)
{
    WALL_PROFILE(profile);
    uint32_t lock = sketch_lock(&profile, "m");
    uint32_t heavy = sketch_thread(&profile, 7, 8, "heavy"), light = sketch_thread(&profile, 7, 9, "light");
    for (int tick = 1; tick <= 5; tick++)
        add_short_wait(&profile, tick, lock, tick == 1 || tick == 5 ? light : heavy, "flush");
    assert_told(tell_locks(&profile), "\n50 main:get -lock-> heavy:flush");
    CLEANUP(causes_deinit) struct causes causes;
    causes_find(&causes, &profile, &(struct cause_query){0});
    const struct chain_step *steps = causes.items.items[0].steps.items;
    cr_assert(steps[0].thread_count == 1 && steps[1].thread_count == 2);
}

Test(ranking, the_first_cause_names_the_lock_that_was_waited_for_most)
{
    WALL_PROFILE(profile);
    uint32_t hot = sketch_lock(&profile, "hot"), cold = sketch_lock(&profile, "cold");
    uint32_t slow = sketch_thread(&profile, 7, 8, "slow");
    for (int tick = 1; tick <= 20; tick++)
        add_short_wait(&profile, tick, tick == 1 || tick == 20 ? cold : hot, slow, "flush");
    CLEANUP(causes_deinit) struct causes causes;
    causes_find(&causes, &profile, &(struct cause_query){0});
    cr_assert_eq(causes.items.items[0].steps.items[0].lock, hot);
    cr_assert_eq(causes.items.items[0].steps.items[0].lock_count, 2);
}

Test(ranking, of_unsampled_wakers_with_one_name_the_cause_names_the_one_that_was_waited_for_most)
{
    WALL_PROFILE(profile);
    uint32_t slow = sketch_thread(&profile, 20, 20, "daemon"), quick = sketch_thread(&profile, 30, 30, "daemon");
    sketch_wait(&profile, MAIN, 1, 9, "get", WAIT_SEMAPHORE, LOCK_NONE);
    sketch_wake(&profile, MAIN, 1.5, quick);
    sketch_wake(&profile, MAIN, 8.5, slow);
    sketch_wake(&profile, MAIN, 9.5, quick);
    CLEANUP(causes_deinit) struct causes causes;
    causes_find(&causes, &profile, &(struct cause_query){0});
    cr_assert_eq(causes.items.items[0].steps.items[0].link.wake->waker_pid, 20);
}

Test(ranking, every_sample_is_explained_left_out_or_running_and_the_picture_weighs_what_was_explained)
{
    for (uint64_t seed = 0; seed < 10; seed++) {
        WALL_PROFILE(profile);
        sketch_random_waits(&profile, seed, 200);
        CLEANUP(causes_deinit) struct causes causes;
        causes_find(&causes, &profile, &(struct cause_query){0});
        uint64_t rest_ns = 0;
        ARRAY_EACH(sample, &profile.samples) {
            rest_ns += sample->state == THREAD_RUNNING ? TICK_NS : 0;
        }
        for (int kind = 0; kind < WAIT_KIND_COUNT; kind++)
            rest_ns += causes.left_out_ns[kind];
        cr_assert_eq(causes.total_ns, profile.samples.count * TICK_NS);
        cr_assert_eq(causes.explained_ns + rest_ns, causes.total_ns);

        CLEANUP(profile_deinit) struct profile picture;
        causes_to_profile(&picture, &profile, &(struct cause_query){0});
        cr_assert_eq((uint64_t)profile_total_weight(&picture) * TICK_NS, causes.explained_ns);
        cr_assert_str_not_empty(tell_locks(&profile));
        cr_assert_str_not_empty(tell_thread(&profile, 1));
    }
}

Test(ranking, the_order_of_the_wakes_does_not_matter)
{
    WALL_PROFILE(profile);
    sketch_random_waits(&profile, 1, 300);
    const char *told = tell_locks(&profile);
    struct wake *wakes = profile.wakes.items;
    for (uint64_t i = 0, seed = 2; i < profile.wakes.count; i++) {
        size_t other = random_next(&seed) % (i + 1);
        wakes[i] = TAKE_VALUE(wakes[other], wakes[i]);
    }
    assert_told(tell_locks(&profile), told);
}

/* A file may have any of these. Work that grew with the square of MANY would outlast any patience. */
TestSuite(hostile, .timeout = 120);

#define MANY 100000

static uint64_t explained_ns(const struct profile *profile)
{
    CLEANUP(causes_deinit) struct causes causes;
    causes_find(&causes, profile, &(struct cause_query){0});
    uint64_t sum_ns = 0;
    ARRAY_EACH(cause, &causes.items) {
        sum_ns += cause->waited_ns;
    }
    cr_assert_eq(sum_ns, causes.explained_ns);
    return sum_ns;
}

Test(hostile, times_ticks_and_kinds_that_contradict_each_other_still_add_up)
{
    for (uint64_t run = 0, seed = 1; run < 30; run++) {
        WALL_PROFILE(profile);
        sketch_random_waits(&profile, run, 50);
        const uint64_t times[] = {0, 1, SKETCH_START_NS, INT64_MAX};
        ARRAY_EACH(sample, &profile.samples) {
            sample->ts_ns = times[random_next(&seed) % COUNT_OF(times)];
            sample->tick = random_next(&seed) % 2;
            sample->state = random_next(&seed) % THREAD_STATE_COUNT;
            sample->stack *= random_next(&seed) % 2;
            sample->waits_for = random_next(&seed) % profile.locks.count;
        }
        ARRAY_EACH(wake, &profile.wakes) {
            wake->ts_ns = times[random_next(&seed) % COUNT_OF(times)];
            wake->thread = random_next(&seed) % profile.threads.count;
            wake->via = random_next(&seed) % WAIT_KIND_COUNT;
        }
        CLEANUP(profile_deinit) struct profile picture;
        causes_to_profile(&picture, &profile, &(struct cause_query){0});
        cr_assert_eq((uint64_t)profile_total_weight(&picture) * TICK_NS, explained_ns(&profile));
    }
}

Test(hostile, weights_too_large_for_nanoseconds_do_not_wrap_round_to_little)
{
    WALL_PROFILE(profile);
    struct sample like = {.weight = 1e200, .state = THREAD_SLEEPING, .wait_kind = WAIT_LOCK};
    sketch_ticks(&profile, MAIN, 1, 4, "get", like);
    cr_assert_gt(explained_ns(&profile), 1000000 * NS_PER_S);
}

Test(hostile, a_chain_through_every_thread_is_cut)
{
    WALL_PROFILE(profile);
    const int count = MANY / 10;
    for (int i = 1; i <= count; i++) {
        sketch_wait(&profile, sketch_thread(&profile, 7, 7 + i, "t"), 1, 1, i % 2 ? "get" : "put", WAIT_LOCK,
                    LOCK_NONE);
        sketch_wake(&profile, (uint32_t)i, 1.5, (uint32_t)i - 1);
    }
    cr_assert_eq(explained_ns(&profile), count * TICK_NS);
}

Test(hostile, threads_may_all_have_one_tid)
{
    WALL_PROFILE(profile);
    for (int i = 0; i < MANY; i++)
        sketch_thread(&profile, 7, 8, "twin");
    sketch_wait(&profile, MAIN, 1, MANY, "get", WAIT_LOCK, sketch_lock(&profile, "m"));
    sketch_wake(&profile, MAIN, MANY + 0.5, 1);
    cr_assert_eq(explained_ns(&profile), MANY * TICK_NS);
}

Test(hostile, a_thread_may_hold_countless_locks_at_every_tick)
{
    WALL_PROFILE(profile);
    uint32_t set = LOCK_SET_EMPTY;
    for (int i = 0; i < MANY; i++)
        set = profile_add_lock_set(&profile, set, sketch_lock(&profile, "m"));
    sketch_ticks(&profile, sketch_thread(&profile, 7, 8, "hoarder"), 1, MANY / 5, "hoard",
                 (struct sample){.held = set});
    for (int lock = 1; lock <= MANY; lock++)
        sketch_wait(&profile, MAIN, lock, lock, "get", WAIT_LOCK, (uint32_t)lock);
    cr_assert_eq(explained_ns(&profile), MANY * TICK_NS);
}

Test(hostile, each_sample_of_the_holder_may_be_at_another_leaf_of_a_very_deep_stack)
{
    WALL_PROFILE(profile);
    uint32_t slow = sketch_thread(&profile, 7, 8, "slow"), stack = sketch_stack(&profile, "recurse");
    uint32_t frame = profile.stacks.items[stack].frame;
    const int count = MANY / 2;
    sketch_run(&profile, slow, 1, count, "recurse");
    ARRAY_EACH(sample, &profile.samples) {
        sample->stack = stack = profile_add_stack(&profile, stack, frame);
    }
    sketch_wait(&profile, MAIN, 1, count, "get", WAIT_LOCK, sketch_lock(&profile, "m"));
    sketch_wake(&profile, MAIN, count + 0.5, slow);
    cr_assert_eq(explained_ns(&profile), count * TICK_NS);
}
