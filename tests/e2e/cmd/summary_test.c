#include "base/memory.h"
#include "cmd/session/summary.h"
#include "sketch/sketch.h"
#include "support/cli.h"
#include "support/workload.h"

TestSuite(summary, .init = enter_scratch);

static const char *why_empty(struct profile *profile)
{
    profile->notes.count = 0;
    summary_explain_if_empty(profile, &(struct sampling_settings){0});
    cr_assert_eq(profile->notes.count, 1);
    return profile_string(profile, profile->notes.items[0]);
}

Test(summary, an_empty_profile_is_explained_in_terms_of_its_clock_and_locks)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    assert_contains(why_empty(&profile), "the target was asleep: try --idle");
    profile.mode = MODE_OFF_CPU;
    assert_contains(why_empty(&profile), "always running");
    profile.lock_role = LOCK_ROLE_HOLDER;
    assert_contains(why_empty(&profile), "no lock was found");
    uint32_t cache = sketch_lock(&profile, "g_cache");
    assert_contains(why_empty(&profile), "g_cache was never held");
    profile.locks.items[cache].held_ns = profile.duration_ns;
    assert_contains(why_empty(&profile), "Leave out --mode off-cpu");
    profile.lock_role = LOCK_ROLE_WAITER;
    assert_contains(why_empty(&profile), "g_cache was never waited for");
}

/* Of the two sleepers, the one in epoll_wait() cannot be stopped to check the guess. */
Test(summary, counts_the_samples_whose_callers_were_guessed)
{
    require_x86_64("guessing the callers of epoll_wait()");
    struct workload sleepers = workload_start("sleepers");
    workload_await_sleepers(&sleepers, 3);
    struct outcome outcome = run(RECORD, "--idle", "--backend", "ptrace", "--thread", "epoll", "-d", "300ms", "--json",
                                 "-o", "a.svg", "-p", scratch_format("%d", sleepers.pid));
    assert_outcome(outcome, 0, "of wall-clock time");
    json_t *summary = parse_json(outcome.out);
    int samples = 0, guessed = 0;
    const char *mode = NULL;
    cr_assert_eq(json_unpack(summary, "{si si ss}", "samples", &samples, "guessed", &guessed, "mode", &mode), 0);
    cr_assert_str_eq(mode, "wall");
    cr_assert(samples > 0 && guessed == samples, "%d of %d", guessed, samples);
    assert_contains(outcome.err, scratch_format(", %d guessed", guessed));
    assert_contains(scratch_read("a.svg"), scratch_format(">%d guessed<", guessed));
    json_decref(summary);
}
