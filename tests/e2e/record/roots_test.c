/* A stack that reaches its root is whole, with or without unwind data, and a caller that may be missing is marked. */
#include "support/command.h"
#include "support/recording.h"
#include "support/scratch.h"

#ifdef __aarch64__
#define MUSL_ROOT "^;" /* Its entry point jumps, and makes no call. */
#else
#define MUSL_ROOT "^;_start;"
#endif

#define MISSING "[caller may be missing]"

static struct folded record_program(const char *path, const char *argument)
{
    struct workload workload = workload_start_command(ARGV(path, WORKLOAD_UNTIL_FINISHED, argument));
    struct folded profile = record(&workload, "--duration", "300ms");
    workload_finish(&workload);
    return profile;
}

static void assert_whole_and_sure(const struct folded *profile, const char *pattern)
{
    assert_nearly_all(profile, pattern);
    /* At a few instructions of code with no unwind tables, a saved frame pointer is not found. */
    double flawed = recording_figure(profile, "truncated") + recording_figure(profile, "guessed");
    cr_assert_leq(flawed, profile->total / 100, "%s", profile->messages);
}

TestEachBackend(roots, of_coroutines_are_whole)
{
    struct folded profile = record_program(workload_path("coroutine"), NULL);
    assert_whole_and_sure(&profile, "^;*;fiber;work");
    /* Only the C library's debug file names its root, and then it must be the right name. */
    if (recording_figure(&profile, "unnamed") == 0)
        assert_nearly_all(&profile, "^;__start*context;fiber");
    profile = record_program(workload_path("coroutine"), "label");
    assert_whole_and_sure(&profile, "^;switch_stack;fiber;work");
    profile = record_program(workload_path("coroutine"), "zero");
    assert_whole_and_sure(&profile, "^;fiber;work");
}

TestEachBackend(roots, are_reached_through_static_musl_with_no_caller_dropped)
{
    const char *path = workload_compile("musl-gcc", "in_libc.c", "-O2", "-static", "-fno-omit-frame-pointer");
    struct folded profile = record_program(path, NULL);
    assert_whole_and_sure(&profile, MUSL_ROOT "libc_start_main_stage2;main;job");
    assert_some(&profile, "job;copy;memcpy");
    assert_some(&profile, "job;sort;qsort*;trinkle");
    assert_none(&profile, "job;memcpy");
    profile = record_program(path, "signal");
    assert_whole_and_sure(&profile, MUSL_ROOT "...;main;raise;...;[signal];handler;job");
}

TestEachBackend(roots, are_reached_through_musl_without_symbols)
{
    const char *path = workload_compile("musl-gcc", "in_libc.c", "-O2");
    struct folded profile = record_program(path, NULL);
    assert_nearly_all(&profile, MUSL_ROOT "*;main;job");
    assert_none(&profile, MISSING);
    profile = record_program(path, "thread");
    assert_nearly_all(&profile, "^;*;*;in_thread;job");
    cr_assert_lt(recording_figure(&profile, "guessed"), profile.total / 10);
}

TestEachBackend(roots, are_reached_from_a_stripped_function_that_never_returns)
{
    const char *path = workload_compile("gcc", "no_return.c", "-Os", "-s", "-fno-asynchronous-unwind-tables");
    struct folded profile = record_program(path, NULL);
    assert_whole_and_sure(&profile, "^;no_return+*;*;...;no_return+*;no_return+*;no_return+*");
}

TestEachBackend(callers, of_generated_code_are_marked_only_if_one_may_be_missing)
{
    struct folded profile = record_program(workload_path("generated"), NULL);
    assert_whole_and_sure(&profile, "main;enter;[unknown];leaf");
    profile = record_program(workload_path("generated"), "frameless");
    assert_nearly_all(&profile, "main;" MISSING ";[unknown];leaf");
    cr_assert_eq(recording_figure(&profile, "guessed"), folded_count(&profile, MISSING));
}
