/* The gate's verdict on single functions, in made-up runs. */
#include <criterion/criterion.h>

#include "world.h"

static void assert_rates(struct world *world, int least_caught)
{
    int passed = 0, caught = 0, covered = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        passed += judge(world, USUAL, USUAL) == VERDICT_PASS;
        judge(world, USUAL, PROGRAM({"main|encode", 88}, OTHERS));
        caught += blames_only(world, "encode");
        const struct estimate *estimate = &change_of(world, "encode")->estimate;
        covered += estimate->low_pct <= 10 && estimate->high_pct >= 10;
    }
    cr_assert(passed >= 98 && caught >= least_caught && covered >= 89, "passed %d, caught %d, covered %d", passed,
              caught, covered);
}

Test(simulation, interleaved_runs_catch_ten_percent_with_few_false_alarms_and_true_intervals)
{
    WORLD(world, .is_interleaved = true);
    assert_rates(&world, 85);
}

Test(simulation, so_does_a_baseline_from_a_machine_that_was_a_third_faster)
{
    WORLD(world, .new_pace = 1.33);
    assert_rates(&world, 70);
    cr_assert_float_eq(world.comparison.machine_pct, 33, 9);
    cr_assert(has_note(&world, "the machine accounts for"));
}

Test(simulation, the_smallest_detectable_change_is_caught_four_times_in_five)
{
    WORLD(world, .is_interleaved = true, .runs = 6);
    double detectable_pct = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        judge(&world, USUAL, USUAL);
        detectable_pct += change_of(&world, "encode")->estimate.detectable_pct / TRIALS;
    }
    int caught = 0;
    for (int trial = 0; trial < TRIALS; trial++)
        caught += judge(&world, USUAL, PROGRAM({"main|encode", 80 + 0.8 * detectable_pct}, OTHERS)) == VERDICT_FAIL;
    cr_assert(caught >= 60 && caught <= 92, "%d caught at %.1f%%", caught, detectable_pct);
}

Test(simulation, the_largest_function_is_not_taken_for_the_machine)
{
    for (int is_interleaved = 0; is_interleaved < 2; is_interleaved++) {
        WORLD(world, .is_interleaved = is_interleaved);
        const struct part *usual = PROGRAM({"main|encode", 400}, {"main|parse", 50});
        judge(&world, usual, PROGRAM({"main|encode", 520}, {"main|parse", 50}));
        cr_assert(blames_only(&world, "encode"));
        cr_assert_eq(judge(&world, usual, PROGRAM({"main|encode", 280}, {"main|parse", 50})), VERDICT_PASS);
        cr_assert_eq(change_of(&world, "encode")->finding, FINDING_FASTER);
        judge(&world, PROGRAM({"main|encode", 400}), PROGRAM({"main|encode", 520}));
        cr_assert(blames_only(&world, "encode"));
    }
}

Test(simulation, a_neighbour_that_comes_and_goes_and_hits_functions_unequally_seldom_raises_an_alarm)
{
    WORLD(world, .crowded_shares = {0.3, 0.7}, .runs = 20, .looks = 5);
    world.run_noise = 0.01;
    int alarms = count_verdicts(&world, USUAL, USUAL, VERDICT_FAIL);
    cr_assert_leq(alarms, 3, "%d alarms", alarms);
}

Test(simulation, a_growth_is_doubted_when_all_the_other_functions_have_drifted_too)
{
    WORLD(world, .runs = 15, .looks = 5);
    const struct part *drifted = PROGRAM({"main|encode", 88}, {"main|parse", 100}, {"main|lookup", 150},
                                         {"main|order", 72}, {"main|format", 52});
    int alone = 0, in_company = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        judge(&world, USUAL, PROGRAM({"main|encode", 88}, OTHERS));
        alone += change_of(&world, "encode")->finding == FINDING_SLOWER;
        judge(&world, USUAL, drifted);
        in_company += change_of(&world, "encode")->finding == FINDING_SLOWER;
    }
    cr_assert(alone >= 70 && in_company <= 10, "blamed %d times alone, and %d in company", alone, in_company);
}

Test(simulation, one_outlier_on_either_side_does_not_blind_a_baseline)
{
    for (int side = 0; side < 2; side++) {
        WORLD(world);
        world.outlier_runs[side] = 1;
        assert_rates(&world, 70);
        cr_assert(has_note(&world, "In a few runs, encode"));
    }
}

Test(simulation, slow_runs_that_are_common_count_in_full)
{
    WORLD(world, .outlier_runs = {0, 4});
    judge(&world, USUAL, USUAL);
    const struct change *encode = change_of(&world, "encode");
    cr_assert(!encode->has_outlier && encode->estimate.pct > 25, "%.1f%%", encode->estimate.pct);
}

Test(simulation, a_short_baseline_with_one_odd_run_still_catches_a_function_that_takes_three_times_as_long)
{
    WORLD(world, .old_runs = 4, .runs = 30, .looks = 7, .crowded_shares = {0.25, 0});
    int caught = count_verdicts(&world, USUAL, PROGRAM({"main|encode", 240}, OTHERS), VERDICT_FAIL);
    cr_assert_eq(caught, TRIALS, "%d caught", caught);
}

Test(simulation, a_failure_against_a_baseline_asks_to_be_confirmed)
{
    WORLD(world);
    world.run_noise = 0;
    const struct part *slowed = PROGRAM({"main|encode", 120}, OTHERS);
    cr_assert(judge(&world, USUAL, slowed) == VERDICT_FAIL && world.comparison.wants_more_runs);
    world.runs = 15;
    cr_assert(judge(&world, USUAL, slowed) == VERDICT_FAIL && !world.comparison.wants_more_runs);
}

Test(simulation, one_function_on_another_cpu_is_inconclusive)
{
    WORLD(world, .new_cpu = "another", .new_pace = 1.3);
    cr_assert_eq(judge(&world, PROGRAM({"main|encode", 400}), PROGRAM({"main|encode", 400})), VERDICT_INCONCLUSIVE);
    cr_assert(has_note(&world, "another CPU"));
    cr_assert_eq(judge(&world, USUAL, USUAL), VERDICT_PASS);
}

Test(simulation, too_little_evidence_is_inconclusive_and_asks_for_more_runs)
{
    WORLD(world, .is_interleaved = true);
    const struct part *brief = PROGRAM({"main|encode", 0.5}, {"main|parse", 0.5});
    cr_assert_eq(judge(&world, brief, brief), VERDICT_INCONCLUSIVE);
    cr_assert(world.comparison.wants_more_runs);
    world.runs = 1;
    cr_assert_eq(judge(&world, USUAL, USUAL), VERDICT_INCONCLUSIVE);
    cr_assert(has_note(&world, "two runs"));
}

Test(simulation, a_change_within_the_tolerance_passes_however_sure_it_is)
{
    WORLD(world, .is_interleaved = true, .runs = 200);
    cr_assert_eq(judge(&world, USUAL, PROGRAM({"main|encode", 82.4}, OTHERS)), VERDICT_PASS);
    cr_assert_gt(change_of(&world, "encode")->estimate.low_pct, 0);
}

Test(simulation, the_callee_is_named_and_not_its_callers_nor_the_runtime)
{
    WORLD(world, .is_interleaved = true);
    judge(&world,
          PROGRAM({"main|send", 30}, {"main|send|encode", 5}, {"main|send|encode|std::sort|kernel:fault", 60}, OTHERS),
          PROGRAM({"main|send", 30}, {"main|send|encode", 5}, {"main|send|encode|std::sort|kernel:fault", 90}, OTHERS));
    cr_assert(blames_only(&world, "encode"));
}

Test(simulation, new_work_is_blamed_on_the_new_function)
{
    WORLD(world);
    judge(&world, USUAL, PROGRAM({"main|encode", 80}, {"main|encode|validate", 30}, OTHERS));
    cr_assert(blames_only(&world, "validate") && change_of(&world, "validate")->is_new);
}

Test(simulation, a_rename_does_not_hide_a_regression)
{
    WORLD(world);
    judge(&world, USUAL, PROGRAM({"main|encode_block", 110}, OTHERS));
    cr_assert(blames_only(&world, "encode_block"));
    cr_assert_str_eq(change_of(&world, "encode_block")->old_name, "encode");
}

Test(simulation, inlining_at_one_call_site_of_two_is_a_move_both_ways)
{
    WORLD(world);
    const struct part *called = PROGRAM({"main|hash", 20}, {"main|hash|mix", 40}, {"main|store|mix", 40}, OTHERS);
    const struct part *inlined = PROGRAM({"main|hash", 60}, {"main|store|mix", 40}, OTHERS);
    cr_assert_eq(judge(&world, called, inlined), VERDICT_PASS);
    cr_assert_str_eq(change_of(&world, "hash")->moved_from, "mix");
    cr_assert_eq(judge(&world, inlined, called), VERDICT_PASS);
    cr_assert_str_eq(change_of(&world, "mix")->moved_from, "hash");
    judge(&world, called, PROGRAM({"main|hash", 90}, {"main|store|mix", 40}, OTHERS));
    cr_assert(blames_only(&world, "hash"));
}
