/* The gate's verdict on a program whose functions all take longer, in made-up runs. */
#include <criterion/criterion.h>
#include <stdio.h>

#include "world.h"

#define assert_count(count, least) \
    do { \
        int counted = (count); \
        cr_assert_geq(counted, least, "%d of %d", counted, TRIALS); \
    } while (0)

#define ALONE PROGRAM({"main|encode", 400})

Test(general_change, a_fifth_more_work_everywhere_fails_against_a_baseline_on_a_machine_of_any_pace)
{
    static const double paces[] = {0.95, 1, 1.33};
    for (size_t i = 0; i < COUNT_OF(paces); i++) {
        WORLD(world, .new_work = 1.2, .new_pace = paces[i], .runs = 30, .old_runs = 10, .looks = 5);
        world.run_noise = 0.03;
        assert_count(count_verdicts(&world, USUAL, USUAL, VERDICT_FAIL), 95);
        cr_assert_float_eq(world.comparison.machine_pct, 100 * (paces[i] - 1), 8);
        cr_assert_float_eq(change_of(&world, "encode")->estimate.pct, 20, 8);
    }
}

Test(general_change, a_sibling_thread_that_comes_and_goes_neither_hides_more_work_nor_passes_for_it)
{
    static const double most_sibling[][2] = {{0.45, 0.45}, {0.45, 0.25}, {0.25, 0.45}};
    for (size_t i = 0; i < COUNT_OF(most_sibling); i++) {
        WORLD(world, .sibling_slope = 1.7, .most_sibling = {most_sibling[i][0], most_sibling[i][1]}, .runs = 30,
              .old_runs = 10, .looks = 5);
        world.run_noise = 0.01;
        assert_count(count_verdicts(&world, USUAL, USUAL, VERDICT_PASS), 90);
        cr_assert_leq(count_verdicts(&world, USUAL, USUAL, VERDICT_FAIL), 2);
        world.new_work = 1.2;
        assert_count(count_verdicts(&world, USUAL, USUAL, VERDICT_FAIL), 95);
    }
}

Test(general_change, a_faster_machine_does_not_make_more_work_pass)
{
    WORLD(world, .new_work = 1.3, .new_pace = 1 / 1.3);
    cr_assert_eq(count_verdicts(&world, USUAL, USUAL, VERDICT_PASS), 0);
}

Test(general_change, a_program_that_spins_for_a_fixed_time_does_not_fail_on_a_faster_machine)
{
    WORLD(world, .new_work = 1.3, .new_pace = 1 / 1.3);
    world.run_noise = 0.01;
    int alarms = count_verdicts(&world, USUAL, USUAL, VERDICT_FAIL);
    cr_assert_leq(alarms, 2, "%d alarms", alarms);
}

Test(general_change, twice_the_work_fails_even_on_another_cpu)
{
    WORLD(world, .new_work = 2, .new_pace = 0.8, .new_cpu = "another");
    assert_count(count_verdicts(&world, USUAL, USUAL, VERDICT_FAIL), TRIALS);
}

Test(general_change, a_lone_function_is_measured_against_the_loops)
{
    WORLD(world, .new_pace = 1.3);
    world.run_noise = 0.02;
    assert_count(count_verdicts(&world, ALONE, ALONE, VERDICT_PASS), 97);
    world.new_work = 1.3;
    assert_count(count_verdicts(&world, ALONE, ALONE, VERDICT_FAIL), 97);
}

Test(general_change, so_is_the_only_function_that_the_pace_is_taken_from)
{
    WORLD(world, .new_pace = 2);
    world.run_noise = 0.02;
    const struct part *before = PROGRAM({"main|encode", 400}, {"main|parse", 100});
    const struct part *after = PROGRAM({"main|encode", 400}, {"main|parse", 50});
    int alarms = count_verdicts(&world, before, after, VERDICT_FAIL);
    cr_assert_leq(alarms, 2, "%d alarms", alarms);
    world.new_work = 1.5;
    assert_count(count_verdicts(&world, before, after, VERDICT_FAIL), 97);
}

Test(general_change, a_baseline_that_was_slowed_unseen_by_the_loops_does_not_hide_a_regression)
{
    WORLD(world, .new_work = 0.5);
    assert_count(count_verdicts(&world, USUAL, PROGRAM({"main|encode", 160}, OTHERS), VERDICT_FAIL), TRIALS);
}

Test(general_change, without_calibrations_a_general_slowdown_is_inconclusive_and_a_failure_still_fails)
{
    WORLD(world, .lacks_calibrations = true);
    world.run_noise = 0.02;
    assert_count(count_verdicts(&world, USUAL, USUAL, VERDICT_PASS), 98);
    world.new_pace = 1.1;
    assert_count(count_verdicts(&world, USUAL, USUAL, VERDICT_INCONCLUSIVE), 98);
    cr_assert(has_note(&world, "measure the old build again"));
    judge(&world, USUAL, PROGRAM({"main|encode", 110}, OTHERS));
    cr_assert(blames_only(&world, "encode"));
    world.new_pace = 0.8;
    assert_count(count_verdicts(&world, USUAL, USUAL, VERDICT_PASS), 98);
}

Test(general_change, the_loops_do_not_excuse_a_longer_wall_clock_time)
{
    WORLD(world, .mode = MODE_WALL, .new_pace = 1.3);
    cr_assert_eq(judge(&world, USUAL, USUAL), VERDICT_INCONCLUSIVE);
    world.new_work = 1.5;
    cr_assert_eq(judge(&world, USUAL, USUAL), VERDICT_FAIL);
}

Test(general_change, a_slower_machine_does_not_hide_a_regression_in_a_program_that_does_not_follow_it)
{
    for (enum mode mode = MODE_CPU; mode <= MODE_WALL; mode++) {
        WORLD(world, .mode = mode, .new_pace = 1.3, .new_work = 1 / 1.3);
        judge(&world, USUAL, PROGRAM({"main|encode", 100}, OTHERS));
        cr_assert(blames_only(&world, "encode"));
    }
}

Test(general_change, noisy_interleaved_runs_do_not_pass_what_looks_much_slower)
{
    WORLD(world, .is_interleaved = true, .new_work = 1.2, .runs = 30);
    world.run_noise = 0.3;
    int passed = count_verdicts(&world, USUAL, USUAL, VERDICT_PASS);
    cr_assert_leq(passed, 8, "%d passed", passed);
    world.run_noise = 0.05;
    assert_count(count_verdicts(&world, USUAL, USUAL, VERDICT_FAIL), TRIALS);
}

Test(general_change, lost_samples_do_not_hide_more_work)
{
    for (int is_interleaved = 0; is_interleaved < 2; is_interleaved++) {
        WORLD(world, .is_interleaved = is_interleaved, .new_work = 2, .new_lost_share = 0.5);
        cr_assert_eq(count_verdicts(&world, USUAL, USUAL, VERDICT_PASS), 0);
    }
}

Test(general_change, functions_that_are_too_small_to_judge_fail_by_their_sum)
{
    enum {
        SMALL_COUNT = 60
    };
    struct part programs[2][4 + SMALL_COUNT + 1] = {{OTHERS}, {OTHERS}};
    char names[SMALL_COUNT][32];
    for (int i = 0; i < SMALL_COUNT; i++) {
        snprintf(names[i], sizeof names[i], "main|small_%d", i);
        programs[0][4 + i] = (struct part){names[i], 1};
        programs[1][4 + i] = (struct part){names[i], 2};
    }
    WORLD(world);
    judge(&world, programs[0], programs[1]);
    cr_assert(blames_only(&world, "[whole run]"));
}
