/* Which threads each mode samples, in what state, and for how long. */
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <string.h>

#include "support/python.h"
#include "support/scratch.h"

#define WALL "--mode", "wall", "--rate", "1000"

/* The workload has no thread that is shorter-lived than the recording. */
static void assert_adds_up(const struct folded *profile, const char *pattern, int threads, double rate_hz)
{
    double expected = recording_figure(profile, "duration_s") * rate_hz * threads;
    double count = folded_count(profile, pattern);
    /* The first and last period may fall either side of the recording's ends. */
    double margin = 0.02 * expected + 2 * threads;
    /* A virtual machine can stall, and that time must then be counted as lost. */
    double lost = fmin(recording_figure(profile, "lost") * count / profile->total, expected / 5);
    cr_assert(count <= expected + margin && count + lost >= expected - margin, "\"%s\" has %.0f samples, not %.0f:\n%s",
              pattern, count, expected, profile->summary);
}

TestEachBackend(states, each_threads_samples_add_up_to_the_elapsed_time)
{
    struct workload states = workload_start("thread_states");
    struct folded profile = record(&states, WALL, "--threads", "--duration", "1s");
    assert_adds_up(&profile, "^;[thread doze (*)]", 1, 1000);
    assert_adds_up(&profile, "^;[thread await_child (*)]", 1, 1000);
    assert_adds_up(&profile, "^;[thread alternate (*)]", 1, 1000);
    assert_adds_up(&profile, "^;[thread contend (*)]", 2, 1000);
    assert_adds_up(&profile, "^;[thread thread_states (*)]", 1, 1000);
    cr_assert(strstr(profile.summary, "\"wall\""), "%s", profile.summary);
}

TestEachBackend(states, a_thousand_threads_add_up_and_come_to_no_harm)
{
    struct workload crowd = workload_start("many_threads");
    struct folded profile = record(&crowd, "--mode", "wall", "--rate", "100", "--duration", WORKING_TIME(1));
    assert_adds_up(&profile, "idle_worker", 996, 100);
    assert_adds_up(&profile, "busy_worker", 4, 100);
    workload_finish(&crowd);
}

TestEachBackend(states, are_shown_as_leaves)
{
    struct workload states = workload_start("thread_states");
    struct folded profile = record(&states, WALL);
    assert_share(&profile, "doze;...;[sleeping];$", 100.0 / 6);
    assert_share(&profile, "[disk];$", 100.0 / 6);
    assert_none(&profile, "contend;...;[sleeping]");

    double contending = folded_count(&profile, "contend"), queued = folded_count(&profile, "contend;...;[runnable];$");
    cr_assert_geq(queued, 0.45 * contending, "only %.0f of %.0f were runnable, on one CPU", queued, contending);
    assert_some(&profile, "contend;$");
}

TestEachBackend(states, a_stopped_process_is_shown_as_such_and_stays_stopped)
{
    struct workload loop = workload_start("lock_loop");
    kill(loop.pid, SIGSTOP);
    while (workload_count_threads(&loop, "T") < 2)
        sched_yield();
    struct folded profile = record(&loop, WALL, "--duration", "200ms");
    assert_nearly_all(&profile, "[stopped];$");
    assert_share(&profile, "main", 50);
    cr_assert_eq(workload_count_threads(&loop, "Tt"), 2);
}

TestEachBackend(states, a_threads_time_is_split_between_work_and_sleep)
{
    struct workload states = workload_start("thread_states");
    struct folded profile = record(&states, WALL, "--thread", "alternate", "--duration", "1s");
    assert_nearly_all(&profile, "alternate");
    assert_share(&profile, "alternate;nap", workload_figure(&states, "nap_pct"));
    assert_none(&profile, "work;...;[sleeping]");
}

TestEachBackend(states, off_cpu_leaves_out_running_threads)
{
    struct workload states = workload_start("thread_states");
    struct folded profile = record(&states, "--mode", "off-cpu", "--rate", "1000");
    assert_adds_up(&profile, "doze", 1, 1000);
    assert_some(&profile, "contend;...;[runnable];$");
    assert_none(&profile, "contend;$");
    assert_none(&profile, "work;$");
}

TestEachBackend(states, cpu_mode_leaves_out_the_others)
{
    struct workload states = workload_start("thread_states");
    struct folded profile = record(&states, "--duration", "300ms");
    assert_none(&profile, "doze");
    assert_none(&profile, "[sleeping]");
}

TestEachBackend(states, a_thread_blocked_on_a_lock_says_which)
{
    struct workload deadlock = workload_start("deadlock");
    workload_await_sleepers(&deadlock, 4);
    struct folded profile = record(&deadlock, WALL, "--duration", "200ms");
    assert_share(&profile, "dine;...;[waiting for g_second];$", 25);
    assert_share(&profile, "come_late;...;[waiting for g_first];$", 25);
}

TestEachBackend(states, a_launched_command_is_sampled_while_it_sleeps)
{
    struct folded profile = record_command("--idle", "--rate", "1000", "--", workload_path("sleepers"), "0.3");
    assert_share(&profile, "sleeper;...;in_epoll;...;[sleeping];$", 100.0 / 3);
}

TestEachBackend(states, python_threads_are_sampled_while_they_sleep)
{
    struct workload stutter = python_start(python_system(), "gil_stutter.py");
    struct folded profile = record(&stutter, WALL, "--threads");
    assert_adds_up(&profile, "^;[thread chatty (*)]", 1, 1000);
    assert_some(&profile, "chatty (*);*wait (threading.py:*);...;[sleeping];$");
    assert_some(&profile, "[waiting for gil];$");
}

Test(states, the_flamegraph_shows_them)
{
    struct workload sleepers = workload_start("sleepers");
    record(&sleepers, WALL, "--duration", "100ms", "-o", scratch_path("wall.svg"));
    cr_assert(strstr(scratch_read(scratch_path("wall.svg")), "[sleeping]"));
}
