#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "support/cli.h"
#include "support/workload.h"

TestSuite(manners, .init = enter_scratch);

struct terminal {
    int fd;
    pid_t pid;
    const char *shown;
};

static struct terminal terminal_start(const char *const *argv)
{
    /* Reading a terminal has no time limit of its own. */
    alarm(120);
    struct terminal terminal = {.shown = ""};
    terminal.pid = forkpty(&terminal.fd, NULL, NULL, NULL);
    if (terminal.pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGINT, SIG_DFL);
        setenv("TERM", "xterm", true);
        execvp(argv[0], (char *const *)argv);
        _exit(127);
    }
    cr_assert_gt(terminal.pid, 0, "cannot make a terminal");
    return terminal;
}

static void terminal_await(struct terminal *terminal, const char *text)
{
    while (!strstr(terminal->shown, text)) {
        char bytes[4096];
        ssize_t size = read(terminal->fd, bytes, sizeof bytes);
        cr_assert_gt(size, 0, "\"%s\" never came:\n%s", text, terminal->shown);
        terminal->shown = scratch_format("%s%.*s", terminal->shown, (int)size, bytes);
    }
}

static void terminal_interrupt(struct terminal *terminal, int expected_status)
{
    cr_assert_eq(write(terminal->fd, "\003", 1), 1);
    terminal_await(terminal, "wrote a.svg");
    int status;
    cr_assert_eq(waitpid(terminal->pid, &status, 0), terminal->pid);
    cr_assert(WIFEXITED(status) && WEXITSTATUS(status) == expected_status, "status %#x:\n%s", status, terminal->shown);
}

Test(manners, a_terminal_gets_a_progress_line_that_ctrl_c_replaces_with_the_summary)
{
    struct terminal terminal = terminal_start(ARGV(RECORD, "-o", "a.svg", "-p", start_busy()));
    terminal_await(&terminal, "Ctrl-C stops and saves.\033[K");
    terminal_interrupt(&terminal, 0);
    assert_contains(terminal.shown, "\r\033[Kperfspy: ");
}

Test(manners, ctrl_c_reaches_a_launched_command_whose_terminal_we_do_not_redraw)
{
    struct terminal terminal = terminal_start(ARGV(RECORD, "-o", "a.svg", "--", "cat"));
    terminal_await(&terminal, SAMPLING);
    terminal_interrupt(&terminal, 128 + SIGINT);
    assert_lacks(terminal.shown, "\033");
}

Test(manners, a_log_gets_the_summary_and_no_redrawing)
{
    struct outcome outcome = run(RECORD, "-d", "300ms", "-r", "1000", "-o", "a.svg", "-p", start_busy());
    assert_outcome(outcome, 0, " a second): ");
    assert_contains(outcome.err, " truncated, ");
    assert_contains(outcome.err, "perfspy itself used ");
    cr_assert_null(strpbrk(outcome.err, "\r\033"));
    cr_assert_str_empty(outcome.out);
}

Test(manners, an_empty_profile_is_valid_and_says_why_even_when_quiet)
{
    const char *pid = start_sleeper("asleep");
    struct outcome outcome =
        run(RECORD, "-q", "-d", "300ms", "-r", "20", "--thread", "absent", "-o", "a.json", "-p", pid);
    assert_outcome(outcome, 0, "No samples: no thread that matches --thread");
    assert_lacks(outcome.err, SAMPLING);
    assert_lacks(outcome.err, "wrote");
    json_decref(parse_json(scratch_read("a.json")));
    assert_outcome(run(RECORD, "-d", "100ms", "-o", "a.svg", "-p", pid), 0, "the target was asleep");
}

Test(manners, a_targets_name_cannot_drive_the_terminal)
{
    cr_assert_eq(symlink("/bin/sh", "a\033[2J\xff"), 0);
    struct outcome outcome = run(RECORD, "--json", "--", "./a\033[2J\xff", "-c", ":");
    assert_outcome(outcome, 0, "sampling a\\x1b[2J\\xff");
    assert_lacks(outcome.err, "\033");
    json_decref(parse_json(outcome.out));
}

Test(manners, each_ending_signal_writes_the_outputs)
{
    const char *pid = start_sleeper("asleep");
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGPWR, SIGRTMAX};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct process perfspy = start_sampling(
            ARGV("env", "--default-signal", "--ignore-signal=INT,QUIT", RECORD, "-o", "a.svg", "-p", pid));
        kill(perfspy.pid, numbers[i]);
        assert_outcome(process_finish(&perfspy), 0, "wrote a.svg");
        cr_assert_eq(unlink("a.svg"), 0);
    }
}

Test(manners, sigquit_makes_watch_save_its_window)
{
    struct process perfspy = start_sampling(
        ARGV("env", "--default-signal", perfspy_path(), "watch", "--dir", scratch_path(""), "-p", start_busy()));
    /* An empty window is not saved. */
    while (!strstr(list_scratch(), "signal")) {
        kill(perfspy.pid, SIGUSR2);
        usleep(200000);
    }
    kill(perfspy.pid, SIGQUIT);
    cr_assert_eq(process_finish(&perfspy).status, 0);
    assert_contains(list_scratch(), "-end");
}

Test(manners, the_targets_exit_writes_the_outputs)
{
    struct workload chain = workload_start("chain");
    struct process perfspy = start_sampling(ARGV(RECORD, "-o", "a.svg", "-p", scratch_format("%d", chain.pid)));
    workload_finish(&chain);
    assert_outcome(process_finish(&perfspy), 0, "wrote a.svg");
}

Test(manners, under_nohup_a_hangup_is_ignored)
{
    /* Pending signals are read lowest first, so a hangup that was caught would be the one passed on. */
    struct process perfspy = start_sampling(
        ARGV("nohup", RECORD, "--", "env", "--default-signal=HUP", "sh", "-c", "echo ready; exec sleep 100"));
    process_await_output(&perfspy, "ready\n");
    kill(perfspy.pid, SIGHUP);
    kill(perfspy.pid, SIGTERM);
    assert_outcome(process_finish(&perfspy), 128 + SIGTERM, "wrote env-");
}

Test(manners, a_signal_for_us_alone_is_passed_to_the_command_during_and_after_the_recording)
{
    struct process during = start_sampling(ARGV(RECORD, "-o", "a.svg", "--", "sleep", "100"));
    kill(during.pid, SIGTERM);
    assert_outcome(process_finish(&during), 128 + SIGTERM, "wrote a.svg");

    struct process after = process_start(ARGV(RECORD, "-d", "10ms", "-o", "a.svg", "--", "sleep", "100"));
    process_await_output(&after, "waiting for sleep");
    kill(after.pid, SIGUSR1);
    assert_outcome(process_finish(&after), 128 + SIGUSR1, "wrote a.svg");
}

static void assert_suspends(const char *backend)
{
    struct workload chain = workload_start("chain");
    const char *const *argv =
        ARGV(RECORD, "--backend", backend, "-r", "5000", "-o", "a.svg", "-p", scratch_format("%d", chain.pid));
    struct process perfspy = {.out_fd = open("log", O_RDWR | O_CREAT | O_APPEND, 0600)};
    perfspy.err_fd = dup(perfspy.out_fd);
    perfspy.pid = fork();
    if (perfspy.pid == 0) {
        /* A job of its own, as under a shell: the kernel does not stop an orphaned process group. */
        setpgid(0, 0);
        signal(SIGTSTP, SIG_DFL);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(perfspy.err_fd, STDERR_FILENO);
        execv(argv[0], (char *const *)argv);
        _exit(127);
    }
    process_await_output(&perfspy, SAMPLING);
    for (int round = 0; round < 10; round++) {
        int status;
        kill(perfspy.pid, SIGTSTP);
        cr_assert(waitpid(perfspy.pid, &status, WUNTRACED) == perfspy.pid && WIFSTOPPED(status));
        cr_assert_eq(workload_count_threads(&chain, "tT"), 0);
        kill(perfspy.pid, SIGCONT);
    }
    kill(perfspy.pid, SIGTERM);
    assert_outcome(process_finish(&perfspy), 0, "wrote a.svg");
}

Test(manners, ctrl_z_stops_us_but_not_the_target_by_ptrace)
{
    assert_suspends("ptrace");
}

Test(manners, ctrl_z_stops_us_but_not_the_target_by_ebpf)
{
    require_root("eBPF");
    assert_suspends("ebpf");
}
