#include "accounts.h"

#include <math.h>
#include <signal.h>
#include <sys/wait.h>

void pause_perfspy(const struct recording *recording)
{
    siginfo_t info;
    kill(recording->process.pid, SIGSTOP);
    cr_assert_eq(waitid(P_PID, (id_t)recording->process.pid, &info, WSTOPPED | WEXITED | WNOWAIT), 0);
}

double sampled_s(const struct folded *profile, const char *pattern)
{
    return folded_count(profile, pattern) / recording_figure(profile, "rate_hz");
}

double lost_s(const struct folded *profile)
{
    return recording_figure(profile, "lost") / recording_figure(profile, "rate_hz");
}

void assert_accounts_for(const struct folded *profile, double total_s, double error_s)
{
    double kept_s = sampled_s(profile, "*");
    cr_assert_leq(fabs(kept_s + lost_s(profile) - total_s), error_s,
                  "%.3f s sampled and %.3f s lost, of %.3f s give or take %.3f:\n%s", kept_s, lost_s(profile), total_s,
                  error_s, profile->summary);
}

void assert_accounts_for_threads(const struct folded *profile, int count)
{
    double total_s = count * recording_figure(profile, "duration_s");
    /* The ledger lets two samples go as rounding, which in a short run is all of the 2%. */
    assert_accounts_for(profile, total_s, fmax(total_s * 0.02, 3 / recording_figure(profile, "rate_hz")));
}

void assert_accounts_for_cpu_time(const struct folded *profile, int thread_count)
{
    /* Each thread's time is rounded to whole samples. */
    double unpaid_s = 0.02 + thread_count / 2.0 / recording_figure(profile, "rate_hz");
    double total_s = recording_figure(profile, "target_cpu_ms") / 1000;
    assert_accounts_for(profile, total_s, total_s * 0.03 + unpaid_s);
}
