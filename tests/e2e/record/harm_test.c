/* The target never notices. workload_finish fails a test whose workload reports harm. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "support/cli.h"
#include "support/recording.h"

#define STOPPED_STATES "tT"
#define PATIENCE_NS (60 * NS_PER_S)

enum {
    KILL_ROUNDS = 12,
    KILL_SEED = 1,
    MAX_KILL_DELAY_US = 30000
};

TestEachBackend(harm, blocking_calls_are_not_interrupted_or_prolonged)
{
    struct workload eintr = workload_start("eintr");
    record(&eintr);
    /* Threads that nearly always sleep may have no sample on the CPU clock. */
    struct folded profile = record(&eintr, "--idle");
    assert_share_at_least(&profile, "block_once", 50);
    /* Restarting a timeout at each sample would make every call late. A loaded machine makes a few late. */
    double calls = workload_figure(&eintr, "calls"), late = workload_figure(&eintr, "late");
    cr_assert_leq(late, calls / 10, "%.0f of %.0f calls woke late", late, calls);
    cr_assert_geq(calls, 70);
}

TestEachBackend(harm, a_busy_event_loop_sees_no_eintr)
{
    struct workload loop = workload_start("busy_epoll");
    struct folded profile = record(&loop, "--rate", "5000", "--duration", "1s");
    assert_some(&profile, "main;handle_event");
    cr_assert_eq(workload_figure(&loop, "eintr"), 0);
}

TestEachBackend(harm, no_signal_is_lost_or_altered)
{
    struct workload signals = workload_start("signals");
    struct folded profile = record(&signals, "--rate", "5000");
    assert_some(&profile, "receiver");
    workload_finish(&signals);
}

TestEachBackend(harm, threads_and_children_come_and_go_as_usual)
{
    struct workload churn = workload_start("churn");
    struct folded profile = record(&churn, "--subprocesses", "--rate", "5000");
    assert_some(&profile, "short_thread");
    workload_finish(&churn);
}

TestEachBackend(harm, a_thousand_sleeping_threads_stay_asleep)
{
    struct workload crowd = workload_start("many_threads");
    struct folded profile = record(&crowd, "--rate", "200");
    assert_nearly_all(&profile, "busy_worker");
    workload_finish(&crowd);
}

/* Starts a recording at the highest rate, and returns once that has saved a sample. */
static struct recording start_and_await_a_sample(const struct workload *workload)
{
    const char *saved = scratch_path("saved.perfspy"), *copy = scratch_path("copy.perfspy");
    struct recording recording = recording_start(workload, "--rate", "10000", "--duration", "10m", "-o", saved);
    for (uint64_t end_ns = clock_now_ns() + PATIENCE_NS;; usleep(100000)) {
        /* The file itself is locked. A copy that was taken during a save fails to open, and is taken again. */
        run("cp", saved, copy);
        if (strstr(run(perfspy_path(), "query", copy, "SELECT 'sampled' AS a FROM sample LIMIT 1").out, "sampled"))
            return recording;
        cr_assert_lt(clock_now_ns(), end_ns, "no sample was saved");
    }
}

TestEachBackend(harm, killing_perfspy_stops_no_thread_and_loses_no_signal)
{
    struct workload signals = workload_start("signals");
    uint64_t random = KILL_SEED;
    for (int round = 0; round < KILL_ROUNDS; round++) {
        struct recording recording = round == 0 ? start_and_await_a_sample(&signals)
                                                : recording_start(&signals, "--rate", "10000", "--duration", "10m");
        usleep(random_next(&random) % MAX_KILL_DELAY_US);
        kill(recording.process.pid, SIGKILL);
        cr_assert_eq(process_finish(&recording.process).status, 128 + SIGKILL);
        cr_assert_eq(workload_count_threads(&signals, STOPPED_STATES), 0, "left stopped in round %d", round);
    }
    workload_finish(&signals);
}

static void stop_and_wait(const struct workload *workload)
{
    siginfo_t info;
    kill(workload->pid, SIGSTOP);
    cr_assert_eq(waitid(P_PID, (id_t)workload->pid, &info, WSTOPPED), 0);
}

/* Records it, and then lets it finish. */
static void assert_still_stopped(struct workload *workload)
{
    struct folded profile = record(workload, "--duration", "200ms");
    cr_assert_eq(profile.total, 0);
    profile = record(workload, "--idle", "--duration", "200ms");
    assert_nearly_all(&profile, "main;...;[stopped]");
    cr_assert_eq(workload_count_threads(workload, "T"), 1);
    kill(workload->pid, SIGCONT);
    workload_finish(workload);
}

TestEachBackend(harm, a_stopped_target_stays_stopped)
{
    struct workload chain = workload_start("chain");
    stop_and_wait(&chain);
    assert_still_stopped(&chain);
}

TestEachBackend(harm, a_target_stopped_while_sampled_stays_stopped)
{
    struct workload chain = workload_start("chain");
    struct recording recording = start_and_await_a_sample(&chain);
    stop_and_wait(&chain);
    kill(recording.process.pid, SIGINT);
    struct folded profile = recording_finish(&recording);
    assert_some(&profile, "main;outer");
    assert_still_stopped(&chain);
}
