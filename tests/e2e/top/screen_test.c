/* `perfspy top` in a real terminal. */
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "base/memory.h"
#include "support/python.h"
#include "tmux.h"

#define CULPRIT "(parse_json|sort_rows|scan_regex)"
#define LONG_HOLD "[0-9]  GIL +worker +hold < " CULPRIT " < worker"
#define FOOTER "^\\? help  q quit"

TestSuite(screen, .init = enter_scratch);

static void start_top(const char *prefix, const char *arguments)
{
    type_command(scratch_format("clear; %s %s top --interval 100ms %s", prefix, perfspy_path(), arguments));
}

static pid_t pid_of_top(void)
{
    long shell = strtol(tmux("display-message", "-p", "#{pane_pid}"), NULL, 10);
    return (pid_t)strtol(command_run(ARGV("pgrep", "-P", scratch_format("%ld", shell))), NULL, 10);
}

static void start_terminal(void)
{
    tmux_start();
    type_command("clear() { printf '\\033[H\\033[J'; }; modes=$(stty -g)");
}

static void assert_terminal_restored(int status)
{
    await_screen("ready\\$$");
    type_command("echo status $? $(test $modes = $(stty -g) && echo same || echo other) modes");
    assert_matches(await_screen("^status .* modes"), scratch_format("^status %d same modes", status));
    cr_assert_str_eq(tmux("display-message", "-p", "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}"), "0 1 0\n");
}

static void assert_sorted_by_column(const char *screen, int column)
{
    const char *line = strstr(screen, "FUNCTION");
    double above = 1e9;
    for (int row = 0; row < 6; row++) {
        line = strchr(line, '\n') + 1;
        char cells[4][16];
        cr_assert_eq(sscanf(line, "%15s %15s %15s %15s", cells[0], cells[1], cells[2], cells[3]), 4);
        double value = strtod(cells[column], NULL);
        cr_assert_leq(value, above, "column %d is out of order:\n%s", column, screen);
        above = value;
    }
}

static void try_sorting_and_filtering(void)
{
    static const char *const titles[] = {"%SELF", "%TOTAL", "SELF", "TOTAL"};
    for (int column = 3; column >= 0; column--) {
        press(scratch_format("%d", column + 1));
        await_screen(scratch_format("by %s", titles[column]));
        assert_sorted_by_column(await_screen(FOOTER), column);
    }
    press("o");
    await_screen("by %TOTAL");

    press("/", "CRUNCHq", "BSpace", "Enter");
    const char *screen = await_screen("filter: CRUNCH  ");
    assert_matches(screen, "s  crunch \\(gil_stutter.py\\)");
    assert_lacks(screen, "worker");
    press("Escape");
    await_screen(LONG_HOLD);

    press("i");
    await_screen("FUNCTION \\(running or idle\\)");
    await_screen("s  (Condition\\.)?wait \\(threading.py\\)");
    press("i");
    await_screen("FUNCTION \\(running\\)");
}

static void try_thresholds_and_scrolling(void)
{
    press("-N", "9", "+");
    await_screen("over 10000 ms");
    await_screen_without("hold < ");
    press("-N", "13", "-");
    await_screen("shorter ones are not kept");
    await_screen("over 3 ms");
    press("+", "+");
    await_screen("over 10 ms");

    press("Tab", "z");
    await_screen_without("FUNCTION");
    await_screen("STATE +THREAD");
    press("z", "BTab", "?");
    await_screen("save a flamegraph");
    press("Space");
    await_screen(FOOTER);
}

static void try_sizes(void)
{
    tmux("resize-window", "-x", "70", "-y", "8");
    await_screen("FUNCTION.* 1-[0-9]/[0-9]+$");
    press("Down", "j", "k");
    await_screen("FUNCTION.* 2-[0-9]/[0-9]+$");
    press("End");
    await_screen("FUNCTION.*-([0-9]+)/\\1$");
    press("Home");
    tmux("resize-window", "-x", "30", "-y", "8");
    await_screen("^ %TOTAL  FUNCTION");
    tmux("resize-window", "-x", "2", "-y", "1");
    await_screen("^p~");
    tmux("resize-window", "-x", "100", "-y", "30");
    await_screen(LONG_HOLD);
}

static void try_pausing_saving_and_resetting(void)
{
    press("p");
    const char *paused = await_screen("^PAUSED");
    press("s", "s", "z");
    await_screen_without("STATE");
    press("z");
    cr_assert_str_eq(await_screen("^PAUSED  \\? help"), paused);
    glob_t saved;
    cr_assert(glob("python*.svg", 0, NULL, &saved) == 0 && saved.gl_pathc == 2, "%s", list_scratch());
    assert_contains(scratch_read(saved.gl_pathv[0]), "crunch (gil_stutter.py");
    globfree(&saved);

    press("r");
    await_screen(" 0 samples");
    await_screen_without("gil_stutter.py\\)");
    press("p");
    await_screen("crunch \\(gil_stutter.py\\)");
}

Test(screen, shows_a_gil_stutter_and_obeys_each_key)
{
    start_terminal();
    struct workload stutter = python_start(python_system(), "gil_stutter.py", "0.05");
    start_top("", scratch_format("--pid %d", stutter.pid));
    await_screen(LONG_HOLD);
    await_screen(scratch_format("^python.* \\(pid %d\\)  (ebpf|ptrace) at 100 Hz", stutter.pid));
    await_screen("^GIL  held +[1-9][0-9.]*% \\[\\|");
    await_screen("[0-9]% .* running +crunch$");
    await_screen("sleeping +chatty$");
    try_sorting_and_filtering();
    try_thresholds_and_scrolling();
    try_sizes();
    try_pausing_saving_and_resetting();

    press("C-z");
    assert_terminal_restored(128 + SIGTSTP);
    type_command("clear; fg");
    await_screen(FOOTER);
    press("q");
    await_screen("^perfspy: saved python.*\\.svg");
    assert_terminal_restored(0);
    workload_finish(&stutter);
}

Test(screen, shows_odd_names_harmlessly_and_is_restored_however_it_ends)
{
    start_terminal();
    struct workload odd = python_start(python_system(), "py_odd_names.py");
    const char *target = scratch_format("--pid %d", odd.pid);
    start_top("", target);
    await_screen("sleeping  线程-e\u0301$");
    await_screen("running   a\\\\x1b\\[2J\\\\xc2\\\\x9b\\\\u202e\\\\x0az$");
    press("C-c");
    assert_terminal_restored(0);

    start_top("LC_ALL=C", scratch_format("%s --mode cpu --backend ptrace", target));
    await_screen("sleeping  \\\\u7ebf\\\\u7a0b-e\\\\u0301$");
    kill(pid_of_top(), SIGTERM);
    assert_terminal_restored(0);
}

Test(screen, leaves_tables_and_the_status_of_a_command)
{
    start_terminal();
    start_top("", "--backend ptrace -- sh -c 'trap \"exit 7\" INT; while :; do :; done'");
    await_screen("[0-9]%.* running +sh$");
    press("q");
    await_screen("waiting for sh \\(pid [0-9]+\\) to exit");
    press("C-c");
    assert_terminal_restored(7);

    const char *busy = start_busy();
    start_top("", scratch_format("--pid %s", busy));
    await_screen("s  main$");
    kill((pid_t)strtol(busy, NULL, 10), SIGKILL);
    assert_matches(await_screen("^ready\\$"), "s  main$");
    assert_terminal_restored(0);
}

Test(screen, ends_with_its_terminal_even_if_it_ignores_the_hangup)
{
    start_terminal();
    start_top("trap '' HUP;", scratch_format("--backend ptrace --pid %s", start_sleeper("idle")));
    await_screen("sleeping");
    AUTO_CLOSE int fd = pidfd_open(pid_of_top(), 0);
    cr_assert_geq(fd, 0);
    tmux("kill-session");
    cr_assert_eq(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 30000), 1);
}

Test(screen, prints_what_a_command_wrote_once_the_screen_is_gone)
{
    start_terminal();
    scratch_write("talk.py", "import os, signal\n"
                             "signal.signal(signal.SIGINT, signal.SIG_DFL)\n"
                             "print('x' * 200_000, '\\nfirst line')\n"
                             "os.system('echo second line > /dev/stderr')\n"
                             "open('has_talked', 'w').close()\n"
                             "open('go_on').read()\n"
                             "print('third line')\n"
                             "signal.pause()\n");
    command_run(ARGV("mkfifo", "go_on"));
    start_top("", "--backend ptrace -- env -u PYTHONUNBUFFERED " SYSTEM_PYTHON " talk.py");
    command_run(ARGV("timeout", "30", "sh", "-c", "until [ -e has_talked ]; do sleep 0.05; done"));
    assert_lacks(await_screen(FOOTER), "first line");
    press("q");
    await_screen("^first line\nsecond line\n(.|\n)*waiting for env");
    scratch_write("go_on", "");
    await_screen("^third line$");
    press("C-c");
    assert_terminal_restored(128 + SIGINT);
}

Test(screen, a_command_can_still_print_after_top_is_killed)
{
    start_terminal();
    command_run(ARGV("mkfifo", "go_on"));
    start_top("", "--backend ptrace -- sh -c 'echo before; read x < go_on; echo after $((6 * 7))'");
    await_screen(FOOTER);
    kill(pid_of_top(), SIGKILL);
    await_screen("before");
    scratch_write("go_on", "\n");
    await_screen("after 42");
}
