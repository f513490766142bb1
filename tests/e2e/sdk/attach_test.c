#include <signal.h>
#include <sys/wait.h>

#include "answers.h"

TestSuite(attach, .init = enter_scratch, .timeout = 60);

static const char *pid_of(const struct workload *workload)
{
    return scratch_format("%d", workload->pid);
}

static struct process attach(const struct workload *workload, const char *path)
{
    return start_sampling(ARGV(RECORD, "--backend", "ptrace", "-r", "10", "-p", pid_of(workload), "-o", path));
}

static struct outcome interrupt(struct process *perfspy)
{
    kill(perfspy->pid, SIGINT);
    return process_finish(perfspy);
}

static void stop(const struct process *perfspy, int signal_number)
{
    kill(perfspy->pid, signal_number);
    cr_assert_eq(waitpid(perfspy->pid, NULL, WUNTRACED), perfspy->pid);
}

/* SIGSTOP cannot be caught, so in the middle of a sample it would leave the target stopped too. */
static void freeze_between_samples(const struct process *perfspy, const struct workload *target)
{
    const char *status = scratch_format("/proc/%d/status", target->pid);
    for (stop(perfspy, SIGSTOP); !strstr(command_run(ARGV("cat", status)), "TracerPid:\t0"); stop(perfspy, SIGSTOP)) {
        kill(perfspy->pid, SIGCONT);
        usleep(1000);
    }
}

static void order(const struct workload *workload, int signal_number, const char *reply)
{
    kill(workload->pid, signal_number);
    process_await_output(&workload->process, reply);
}

Test(attach, needs_no_root_and_finds_a_plugin_that_is_loaded_later)
{
    const char *perfspy = perfspy_for_stranger();
    command_run(ARGV("cp", workload_path("span_host"), workload_path("span_plugin.so"), "."));
    struct workload host =
        workload_start_command(ARGV(AS_STRANGER, "./span_host", WORKLOAD_UNTIL_FINISHED, "./span_plugin.so"));
    struct process recorder =
        start_sampling(ARGV(AS_STRANGER, perfspy, "record", "-p", pid_of(&host), "-o", RECORDING));
    order(&host, SIGUSR1, "unloaded");
    cr_assert_eq(interrupt(&recorder).status, 0);
    assert_answer("SELECT DISTINCT name, is_open FROM slice", "in plugin,0");
    /* Changing its user has cancelled the signal that would end it with the test. */
    kill(host.pid, SIGKILL);
}

Test(attach, gives_threads_in_a_pid_namespace_our_ids)
{
    struct workload server = workload_start_in_namespace(ARGV(workload_path("span_server"), WORKLOAD_UNTIL_FINISHED));
    struct process perfspy = attach(&server, RECORDING);
    process_await_output(&server.process, "on 1");
    cr_assert_eq(interrupt(&perfspy).status, 0);
    assert_answer("SELECT DISTINCT tid FROM slice JOIN thread USING (utid)", pid_of(&server));
}

Test(attach, counts_what_a_full_buffer_drops_and_gives_its_memory_back)
{
    struct workload server = workload_start("span_server");
    struct process perfspy =
        start_sampling(ARGV(RECORD, "--backend", "ptrace", "--thread", "none", "-p", pid_of(&server), "-o", RECORDING));
    process_await_output(&server.process, "on 1");
    freeze_between_samples(&perfspy, &server);
    order(&server, SIGUSR1, "flooded once, and it is large");
    kill(perfspy.pid, SIGCONT);
    cr_assert_eq(interrupt(&perfspy).status, 0);
    /* A buffer holds about 1,050,000 of them. */
    assert_answer("SELECT lost_events BETWEEN 900000 AND 1000000 FROM profile", "1");
    cr_assert_lt(workload_figure(&server, "buffer_kb"), 200);
}

Test(attach, one_recorder_at_a_time_has_the_spans_through_a_death_and_a_suspension)
{
    struct workload server = workload_start("span_server");
    struct process first = attach(&server, "first.perfspy");
    process_await_output(&server.process, "on 1");
    struct process rival = attach(&server, "rival.perfspy");
    assert_outcome(interrupt(&rival), 0, "Another perfspy had the spans");

    kill(first.pid, SIGKILL);
    process_finish(&first);
    order(&server, SIGUSR1, "flooded once, and it is large");
    order(&server, SIGUSR2, "flooded again, and it is small\noff 1");

    /* The kernel does not stop a process group that is orphaned, as the test's is. */
    struct process next = start_sampling(ARGV("perl", "-e", "setpgrp; $SIG{TSTP} = 'DEFAULT'; exec @ARGV", RECORD, "-p",
                                              pid_of(&server), "-o", RECORDING));
    process_await_output(&server.process, "on 2");
    stop(&next, SIGTSTP);
    process_await_output(&server.process, "off 2");
    kill(next.pid, SIGCONT);
    process_await_output(&server.process, "on 3");
    cr_assert_eq(interrupt(&next).status, 0);
    assert_answer("SELECT name, count(*) >= 2, min(is_open), lost_events FROM slice, profile GROUP BY name",
                  "session,1,1,0\ntick,1,0,0");
    workload_finish(&server);
}
