/* Who can wake the library or change it, and that it harms no process. */
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "heap.h"

#define OUT "-o", "out.folded"

TestSuite(library, .init = enter_heap_scratch, .timeout = 60);

static const char *pid_of(const struct workload *workload)
{
    return scratch_format("%d", workload->pid);
}

static struct workload start_dormant(const char *name)
{
    return workload_start_command(ARGV("env", dormant_preload(), workload_path(name), WORKLOAD_UNTIL_FINISHED));
}

Test(library, is_woken_again_and_again_even_after_perfspy_was_killed)
{
    struct workload leak = start_dormant("heap_leak");
    struct process first = start_sampling(ARGV(HEAP, "-o", "first.folded", "--pid", pid_of(&leak)));
    assert_outcome(run(HEAP, OUT, "--pid", pid_of(&leak)), 1, "another perfspy is recording its heap");
    kill(first.pid, SIGKILL);
    process_finish(&first);
    for (int i = 0; i < 2; i++) {
        struct folded profile = fold(ARGV(HEAP, OUT, "--pid", pid_of(&leak), "-d", "300ms"));
        assert_share_at_least(&profile, "main;keeps;$", 80);
        assert_contains(profile.messages, "before perfspy attached is not counted");
    }
    workload_finish(&leak);
}

Test(library, is_woken_in_other_namespaces)
{
    struct workload leak = workload_start_in_namespace(
        ARGV("unshare", "--net", "env", dormant_preload(), workload_path("heap_leak"), WORKLOAD_UNTIL_FINISHED));
    struct folded profile = fold(ARGV(HEAP, OUT, "--threads", "--pid", pid_of(&leak), "-d", "300ms"));
    assert_share_at_least(&profile, scratch_format("*%d*;...;keeps;$", leak.pid), 80);
}

Test(library, is_never_injected)
{
    struct outcome outcome = run(HEAP, OUT, "--pid", start_busy());
    assert_outcome(outcome, 1, "it has not loaded perfspy's heap library");
    assert_contains(outcome.err, "LD_PRELOAD=$(perfspy heap --library)");
}

Test(library, cannot_be_woken_by_another_user)
{
    const char *perfspy = perfspy_for_stranger();
    struct workload leak = start_dormant("heap_leak");
    assert_outcome(run(AS_STRANGER, perfspy, "record", "--mode", "heap", OUT, "--pid", pid_of(&leak)), 1, "root");
}

Test(library, is_not_put_where_another_user_could_replace_it)
{
    require_root("to make another user's folder");
    cr_assert(mkdir("open", 0) == 0 && chmod("open", 0777) == 0);
    cr_assert(mkdir("theirs", 0755) == 0 && chown("theirs", STRANGER_ID, STRANGER_ID) == 0 &&
              symlink("theirs", "link") == 0);
    static const char *const folders[] = {"open", "theirs/below", "link"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        setenv("PERFSPY_LIBRARY_DIR", scratch_path(folders[i]), 1);
        assert_outcome(run(HEAP, OUT, "--", "touch", "ran"), 1, "another user could change");
    }
    assert_lacks(list_scratch(), "ran");
}

/* The command prints "fine", and nothing on stderr. */
static void assert_undisturbed(const char *const *command)
{
    struct outcome outcome =
        process_run(command_join(ARGV(HEAP, OUT, "-s", "--", "sh", "-c", "\"$@\" 2>&1", "sh"), command));
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    cr_assert_str_eq(outcome.out, "fine\n");
}

Test(library, is_hidden_from_a_child_that_cannot_open_it)
{
    require_root("to change users");
    cr_assert_eq(mkdir("library", 0700), 0);
    assert_undisturbed(ARGV(AS_STRANGER, "echo", "fine"));
    const char *script = "import os; os.setgid(54321); os.setuid(54321); os.system('/bin/echo fine')";
    assert_undisturbed(ARGV(python_system()->path, "-c", script));
}

static const char *build(const char *compiler, const char *source, const char *const *flags)
{
    require_program(compiler);
    command_run(command_join(ARGV(compiler, scratch_write("fine.c", source), "-o", "fine"), flags));
    return "./fine";
}

#define FINE "#include <stdio.h>\n#include <stdlib.h>\nint main(void) { free(malloc(1)); puts(\"fine\"); }"

Test(library, leaves_alone_a_child_built_for_musl_or_a_sanitizer)
{
    assert_undisturbed(ARGV(build("musl-gcc", FINE, ARGV("-O0"))));
    assert_undisturbed(ARGV(build("gcc", FINE, ARGV("-fsanitize=address"))));
}

Test(library, has_a_stand_in_for_a_32_bit_child)
{
    const char *loader = "/usr/lib32/ld-linux.so.2";
    if (access(loader, X_OK) != 0)
        cr_skip_test("there is no 32-bit glibc");
    struct outcome outcome = run("env", dormant_preload(), loader, "--list", "/usr/lib32/libm.so.6");
    if (strstr(outcome.err, "Exec format error"))
        cr_skip_test("this kernel runs no 32-bit program");
    cr_assert_str_empty(outcome.err);
    assert_contains(outcome.out, "libperfspy-heap.so");
}

Test(library, serves_a_cpp_plugin_of_a_c_program)
{
    const char *source = "#include <new>\n#include <vector>\nextern \"C\" int work(unsigned long too_much) {"
                         "try { std::vector<char> fits(99), fails(too_much); } catch (std::bad_alloc &) { return 7; }"
                         "return 0; }";
    command_run(ARGV("g++", "-shared", "-fPIC", scratch_write("plugin.cpp", source), "-o", "plugin.so"));
    const char *script =
        "import ctypes; assert ctypes.CDLL('./plugin.so').work(ctypes.c_ulong(2**60)) == 7; print('fine')";
    assert_undisturbed(ARGV(python_system()->path, "-c", script));
}

Test(library, lets_a_child_start_after_perfspy_has_gone)
{
    const char *script = "(while [ ! -e go ]; do sleep 0.02; done; env echo fine; touch finished) >late 2>&1 &";
    command_run(ARGV(HEAP, OUT, "-s", "--", "sh", "-c", script));
    scratch_write("go", "");
    while (access("finished", F_OK) != 0)
        usleep(10000);
    cr_assert_str_eq(scratch_read("late"), "fine\n");
}

Test(library, harms_no_thread_signal_or_fork_as_perfspy_is_stopped_and_killed)
{
    struct workload storm = start_dormant("heap_storm");
    struct process perfspy = start_sampling(ARGV(HEAP, OUT, "-s", "--rate", "10000", "--pid", pid_of(&storm)));
    static const int signals[] = {SIGSTOP, SIGCONT, SIGKILL, 0};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        usleep(300000);
        kill(perfspy.pid, signals[i]);
    }
    cr_assert_gt(fold(ARGV(HEAP, OUT, "-s", "--pid", pid_of(&storm), "-d", "300ms", "--mode", "heap-allocated")).total,
                 1e6);
    cr_assert_eq(workload_figure(&storm, "harm_count"), 0);
}

Test(library, counts_what_it_drops_while_perfspy_is_stopped_and_loses_no_free)
{
    const char *script = "import os, signal, time\n"
                         "def deep(n): return sum(map(deep, [n - 1])) if n else len(bytes(2**28))\n"
                         "os.kill(os.getppid(), signal.SIGSTOP)\n"
                         "for _ in range(200): deep(150)\n"
                         "os.kill(os.getppid(), signal.SIGCONT); time.sleep(0.2)\n";
    struct folded profile = fold(ARGV(HEAP, OUT, "--json", "--native", "--", python_system()->path, "-c", script));
    double lost = recording_figure(&profile, "lost");
    cr_assert_gt(lost, 0);
    cr_assert_float_eq(lost + recording_figure(&profile, "allocated_bytes"), 200 * BLOCK_BYTES, 20 * BLOCK_BYTES);
    assert_bytes(&profile, "deep *", 0, 0);
}

Test(library, passes_cpythons_own_tests_of_fork)
{
    const char *python = python_system()->path;
    if (run(python, "-c", "import test.test_fork1").status != 0)
        cr_skip_test("CPython's test suite is not installed");
    assert_contains(fold(ARGV(HEAP, OUT, "-s", "--", python, "-B", "-m", "test", "test_fork1")).summary, "SUCCESS");
}
