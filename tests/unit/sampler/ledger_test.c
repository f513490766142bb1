/* What the time ledger counts as lost, given what a backend reports. */
#include <criterion/criterion.h>
#include <string.h>

#include "base/clock.h"
#include "sampler/pipeline/ledgers/time_ledger.h"

static struct sampling sampling;
static struct profile profile;
static struct time_ledger ledger;
static struct backend_progress progress;

static void begin(enum mode mode, bool is_ebpf, bool is_endless)
{
    sampling = (struct sampling){.mode = mode, .rate_hz = 100, .is_endless = is_endless};
    profile_init(&profile, false);
    ledger = (struct time_ledger){.sampling = &sampling, .profile = &profile, .is_ebpf = is_ebpf};
}

static void end(void)
{
    profile_deinit(&profile);
}

TestSuite(ledger, .fini = end);

/* A second passes, in which so many samples are due and so many come. Returns how many are lost so far. */
static uint64_t pass_second(uint64_t due, uint64_t delivered, bool is_last)
{
    progress.settled_ns += NS_PER_S;
    progress.swept_weight += due;
    progress.used_cpu_ns += due * NS_PER_S / sampling.rate_hz;
    time_ledger_add(&ledger, &(struct event){.type = EVENT_CAPTURE, .capture.weight = delivered});
    time_ledger_settle(&ledger, &progress, is_last);
    return profile.tallies[TALLY_LOST];
}

Test(ledger, counts_what_a_timer_drops_unannounced)
{
    begin(MODE_CPU, true, false);
    cr_assert_eq(pass_second(1000, 600, true), 400);
    cr_assert(strstr(profile_string(&profile, profile.notes.items[0]), "40% of the CPU time"));
}

Test(ledger, does_not_take_a_timers_chance_for_loss)
{
    begin(MODE_CPU, true, false);
    cr_assert_eq(pass_second(1000, 960, true), 0);
}

Test(ledger, finds_one_missing_thread_among_a_thousand)
{
    begin(MODE_WALL, true, false);
    cr_assert_eq(pass_second(100000, 99900, true), 100);
}

Test(ledger, does_not_count_again_what_the_backend_lost_or_left_out)
{
    begin(MODE_WALL, false, false);
    progress.tallies[TALLY_LOST] = 30;
    progress.passed_over_weight = 50;
    cr_assert_eq(pass_second(200, 100, true), 20);
}

Test(ledger, waits_for_samples_that_are_on_their_way)
{
    begin(MODE_WALL, false, true);
    cr_assert_eq(pass_second(5000, 4000, false), 0);
    cr_assert_eq(pass_second(5000, 6000, false), 0);
    cr_assert_eq(pass_second(5000, 4000, false), 0);
    cr_assert_eq(pass_second(5000, 5000, false), 1000);
    cr_assert_eq(pass_second(5000, 5000, true), 1000);
}

Test(ledger, waits_for_as_long_as_a_thread_is_slow_to_stop)
{
    begin(MODE_WALL, false, true);
    for (int second = 0; second < 5; second++) {
        progress.pending_weight += 100;
        cr_assert_eq(pass_second(100, 0, false), 0);
    }
    cr_assert_eq(pass_second(0, 0, true), 500);
}

Test(ledger, sees_a_loss_after_a_day_with_a_few_samples_too_many)
{
    begin(MODE_CPU, true, true);
    for (int second = 0; second < 24 * 3600; second++)
        pass_second(100, 101, false);
    cr_assert_eq(profile.tallies[TALLY_LOST], 0);
    for (int second = 0; second < 5; second++)
        pass_second(100, 0, false);
    cr_assert_geq(pass_second(100, 100, true), 450);
}
