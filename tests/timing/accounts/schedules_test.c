/* Over random schedules of threads, of their exits and of pauses of perfspy, samples plus lost equal the true total,
 * and no function gets the time of a pause. */
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "accounts.h"
#include "base/clock.h"
#include "base/hash.h"
#include "support/scratch.h"

#define RATE_HZ 500.0

enum {
    SEED_COUNT = 4,
    MAX_PAUSES = 2
};

struct interval {
    double from_s, to_s;
};

struct trial {
    struct workload workload;
    struct folded profile;
    struct interval pauses[MAX_PAUSES];
    int pause_count;
};

static double now_s(void)
{
    return (double)clock_now_ns() / (double)NS_PER_S;
}

static struct trial run_trial(uint64_t seed, const char *mode)
{
    struct trial trial = {.pause_count = (int)(seed % (MAX_PAUSES + 1))};
    trial.workload =
        workload_start_command(ARGV(workload_path("random_threads"), "0.8", scratch_format("%d", (int)seed)));
    struct recording recording = recording_start(&trial.workload, "--mode", mode, "--rate", "500", "--duration", "10m");
    kill(trial.workload.pid, SIGUSR1);
    for (int i = 0; i < trial.pause_count; i++) {
        usleep((useconds_t)random_between(&seed, 30000, 150000));
        pause_perfspy(&recording);
        trial.pauses[i].from_s = now_s();
        usleep((useconds_t)random_between(&seed, 80000, 200000));
        trial.pauses[i].to_s = now_s();
        kill(recording.process.pid, SIGCONT);
    }
    trial.profile = recording_finish(&recording);
    workload_finish(&trial.workload);
    return trial;
}

static double unpaused_s(const struct trial *trial, double from_s, double to_s)
{
    double length_s = to_s - from_s;
    for (const struct interval *pause = trial->pauses; pause < trial->pauses + trial->pause_count; pause++)
        length_s -= fmax(0, fmin(to_s, pause->to_s) - fmax(from_s, pause->from_s));
    return length_s;
}

/* perfspy cannot know when in a pause a thread began or ended. */
static double doubt_s(const struct trial *trial, double ts_s)
{
    const double margin_s = 0.02;
    for (const struct interval *pause = trial->pauses; pause < trial->pauses + trial->pause_count; pause++)
        if (ts_s > pause->from_s - margin_s && ts_s < pause->to_s + margin_s)
            return (pause->to_s - pause->from_s) / 2 + margin_s;
    return 2 / RATE_HZ;
}

static void assert_at_most(const struct trial *trial, const char *function, double limit_s)
{
    double found_s = sampled_s(&trial->profile, function);
    cr_assert_leq(found_s, limit_s, "%s has %.3f s, of at most %.3f:\n%s", function, found_s, limit_s,
                  trial->workload.figures);
}

TestEachBackend(schedules, add_up_on_the_wall_clock)
{
    for (uint64_t seed = 1; seed <= SEED_COUNT; seed++) {
        struct trial trial = run_trial(seed, "wall");
        double total_s = recording_figure(&trial.profile, "duration_s"), error_s = 0.05, last_s = 0;
        double early_s = 0, late_s = 0, start_s, middle_s, end_s;
        for (const char *line = trial.workload.figures; (line = strstr(line, "thread ")); line++) {
            cr_assert_eq(sscanf(line, "thread %lf %lf %lf", &start_s, &middle_s, &end_s), 3);
            total_s += end_s - start_s;
            error_s += doubt_s(&trial, start_s) + doubt_s(&trial, end_s);
            early_s += unpaused_s(&trial, start_s, middle_s) + 0.02;
            late_s += unpaused_s(&trial, middle_s, end_s) + 0.02;
            last_s = fmax(last_s, end_s);
        }
        assert_accounts_for(&trial.profile, total_s, total_s * 0.02 + error_s + doubt_s(&trial, last_s));
        assert_at_most(&trial, "live;early", early_s);
        assert_at_most(&trial, "live;late", late_s);
        cr_assert_gt(sampled_s(&trial.profile, "live"), (early_s + late_s) / 2, "%s", trial.profile.summary);
    }
}

TestEachBackend(schedules, add_up_on_the_cpu_clock)
{
    for (uint64_t seed = 1; seed <= SEED_COUNT; seed++) {
        struct trial trial = run_trial(seed, "cpu");
        double early_s = workload_figure(&trial.workload, "early_cpu_s");
        double late_s = workload_figure(&trial.workload, "late_cpu_s");
        /* Whether a tick falls into a burst of work is chance. */
        double chance_s = 0.02 + 3.5 * sqrt((early_s + late_s) / RATE_HZ);
        assert_accounts_for(&trial.profile, early_s + late_s, chance_s);
        assert_at_most(&trial, "live;early", early_s + chance_s);
        assert_at_most(&trial, "live;late", late_s + chance_s);
        assert_some(&trial.profile, "live");
    }
}
