/* Each share has the denominator that its filter or merge calls for. */
#include "profile/analysis/holds.h"
#include "profile/edit/filter.h"
#include "profile/edit/merge.h"
#include "shown.h"

static void add_frame_span(struct profile *profile, uint64_t from_ms, uint64_t duration_ms)
{
    ARRAY_PUSH(&profile->spans, (struct program_span){.ts_ns = SKETCH_START_NS + from_ms * NS_PER_MS,
                                                      .duration_ns = duration_ms * NS_PER_MS,
                                                      .label.name = profile_add_string(profile, "frame")});
}

/* Every 100 ms, a frame of 50 ms that has samples for its first `sampled_ms`. */
static void frames_init(struct profile *profile, uint64_t sampled_ms)
{
    sketch_init(profile);
    for (uint64_t from_ms = 0; from_ms < 2000; from_ms += 100) {
        add_frame_span(profile, from_ms, 50);
        for (uint64_t ms = 9; ms < sampled_ms; ms += 10)
            sketch_sample_at(profile, 0, (double)(from_ms + ms), "draw", 1);
    }
}

static const struct filter slow = {.slower_than_ns = 30 * NS_PER_MS};

Test(shares, of_slow_spans_in_a_cpu_profile_include_their_waiting)
{
    static const char *const expected[] = {[0] = "[waiting off CPU] 100\n",
                                           [1] = "[waiting off CPU] 80\ndraw 20\n",
                                           [4] = "[waiting off CPU] 20\ndraw 80\n",
                                           [5] = "draw 100\n"};
    for (uint64_t samples = 0; samples < COUNT_OF(expected); samples++) {
        if (!expected[samples])
            continue;
        PROFILE profile;
        frames_init(&profile, samples * 10);
        cr_assert_null(filter_apply(&slow, &profile));
        assert_folded(&profile, expected[samples]);
        for (size_t i = 1; i < profile.samples.count; i++)
            cr_assert_leq(profile.samples.items[i - 1].ts_ns, profile.samples.items[i].ts_ns);
    }
}

Test(shares, of_slow_spans_count_only_the_chosen_range_and_own_up_to_a_loss)
{
    PROFILE profile;
    frames_init(&profile, 10);
    profile.tallies[TALLY_LOST] = 30;
    struct filter first_half = slow;
    first_half.to_ns = 1030 * NS_PER_MS;
    cr_assert_null(filter_apply(&first_half, &profile));
    assert_folded(&profile, "[waiting off CPU, or lost] 42\ndraw 11\n");
}

Test(shares, of_slow_spans_in_an_off_cpu_profile_include_their_running)
{
    PROFILE profile;
    frames_init(&profile, 10);
    profile.mode = MODE_OFF_CPU;
    ARRAY_EACH(sample, &profile.samples) {
        sample->state = THREAD_SLEEPING;
    }
    cr_assert_null(filter_apply(&slow, &profile));
    assert_folded(&profile, "[running on CPU] 80\ndraw;[sleeping] 20\n");
}

/* In ten seconds, a lock is held for the third and waited for during half of that. */
static void assert_lock_totals(struct filter filter, double held_fraction, uint64_t waited_ms)
{
    PROFILE profile;
    sketch_init(&profile);
    profile.mode = MODE_WALL;
    uint32_t lock = sketch_lock(&profile, "cache"), waiter = sketch_thread(&profile, 7, 8, "waiter");
    uint32_t held = profile_add_lock_set(&profile, LOCK_SET_EMPTY, lock);
    profile.locks.items[lock].held_ns = NS_PER_S;
    profile.locks.items[lock].waited_ns = NS_PER_S / 2;
    for (uint64_t ms = 9; ms < 10000; ms += 10) {
        uint64_t ts_ns = SKETCH_START_NS + ms * NS_PER_MS;
        sketch_sample_like(&profile, "run", (struct sample){ts_ns, .held = ms / 1000 == 2 ? held : LOCK_SET_EMPTY});
        sketch_sample_like(&profile, "wait",
                           (struct sample){ts_ns, .thread = waiter, .waits_for = ms / 500 == 4 ? lock & 0xff : 0});
    }
    add_frame_span(&profile, 2400, 400);
    cr_assert_null(filter_apply(&filter, &profile));
    AUTO_FREE lock_total_list totals = holds_by_lock(&profile);
    cr_assert_float_eq(totals.items[0].held_fraction, held_fraction, 0.001);
    cr_assert_eq(totals.items[0].facts->waited_ns, waited_ms * NS_PER_MS);
}

Test(shares, of_a_lock_are_of_the_chosen_times)
{
    assert_lock_totals((struct filter){0}, 0.1, 500);
    assert_lock_totals((struct filter){.from_ns = 2 * NS_PER_S, .to_ns = 4 * NS_PER_S}, 0.5, 500);
    assert_lock_totals((struct filter){.from_ns = 4 * NS_PER_S}, 0, 0);
    assert_lock_totals(slow, 1, 100);
}

Test(shares, of_a_merge_count_an_input_that_lost_every_sample)
{
    PROFILE sum;
    PROFILE next;
    sketch_init(&sum);
    sketch_sample(&sum, "run", 10);
    sketch_init(&next);
    next.tallies[TALLY_LOST] = 90;
    cr_assert_null(merger_add(&(struct merger){.sum = &sum}, &next));
    cr_assert(sum.tallies[TALLY_LOST] == 90 && sum.duration_ns == 20 * NS_PER_S);
}
