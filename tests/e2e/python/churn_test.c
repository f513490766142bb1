/* A stack is taken at one instant, however fast frames and code objects come and go. */
#include <string.h>

#include "base/memory.h"
#include "support/python.h"
#include "support/scratch.h"

enum {
    THOROUGH_SAMPLES = 10000,
    QUICK_SAMPLES = 1000,
    MAX_RECORDINGS = 40
};

static bool is_listed(const char *calls, const char *caller, const char *callee)
{
    AUTO_FREE char *line = must_format("\n%s;%s\n", caller, callee);
    return strstr(calls, line) != NULL;
}

static bool is_possible(const char *calls, const char *caller, const char *callee)
{
    if (strcmp(caller, "[truncated]") == 0 || strcmp(caller, "[unknown]") == 0 || strcmp(callee, "[unknown]") == 0)
        return true;
    return is_listed(calls, caller, callee) || (!is_listed(calls, caller, "") && !is_listed(calls, callee, ""));
}

static bool is_root(const char *frame)
{
    return strcmp(frame, "[truncated]") == 0 || strcmp(frame, "<module> (py_churn.py)") == 0 ||
           strstr(frame, "_bootstrap (threading.py)");
}

static void assert_not_torn(const struct folded *profile, const char *calls)
{
    ARRAY_EACH(stack, &profile->stacks) {
        const char *const *frames = stack->frames;
        if (!is_root(frames[0]))
            cr_assert_fail("%.0f of %.0f samples start at %s", stack->count, profile->total, frames[0]);
        for (size_t i = 1; i < stack->depth; i++) {
            if (!is_possible(calls, frames[i - 1], frames[i]))
                cr_assert_fail("in %.0f of %.0f samples, %s calls %s", stack->count, profile->total, frames[i - 1],
                               frames[i]);
        }
    }
}

TestEachPythonAndBackend(churn, tears_no_stack_and_gives_no_freed_code_objects_name)
{
    static const char *const expected[] = {
        "a1 (*);a2 (*)",
        "gen_outer (*);gen_inner (*)",
        "recurse (*);recurse (*)",
        "task_x (*);step_x (*)",
        "call_0 (*);café (one.py)",
        "call_1 (*);cafè (one.py)",
        "call_2 (*);cafè (two.py)",
        "call_3 (*);计算 (𠀀.py)",
    };
    bool is_thorough = strcmp(python->path, python_system()->path) == 0;
    struct workload churn = python_start(python, "py_churn.py");
    const char *calls = python_output(&churn);

    /* A loaded machine gives fewer samples, and so takes more recordings. */
    double samples = 0, unknown = 0, truncated = 0;
    bool was_seen[COUNT_OF(expected)] = {0};
    const char *missing = expected[0];
    for (int round = 0; missing || samples < (is_thorough ? THOROUGH_SAMPLES : QUICK_SAMPLES); round++) {
        cr_assert_lt(round, MAX_RECORDINGS, "after %.0f samples, there are too few of %s", samples, missing ?: "them");
        struct folded profile =
            record(&churn, "--rate", "10000", "--duration", is_thorough ? "1200ms" : "300ms", "--nolineno");
        assert_not_torn(&profile, calls);
        samples += profile.total;
        unknown += folded_count(&profile, "[unknown]");
        truncated += folded_count(&profile, "[truncated]");
        cr_assert_geq(recording_figure(&profile, "unnamed"), folded_count(&profile, "[unknown]"));
        missing = NULL;
        for (size_t i = 0; i < COUNT_OF(expected); i++) {
            was_seen[i] |= folded_count(&profile, expected[i]) > 0;
            missing = was_seen[i] ? missing : expected[i];
        }
    }
    cr_assert_lt(unknown, samples / 100, "%.0f of %.0f samples have an unknown frame", unknown, samples);
    cr_assert_lt(truncated, samples / 20, "%.0f of %.0f samples are truncated", truncated, samples);
    /* Once it has a second thread, a free-threaded 3.13 keeps these code objects for good. */
    bool keeps_all_code = python->is_free_threaded && python->minor == 13;
    cr_assert(workload_figure(&churn, "reused") > 0 || keeps_all_code, "no code object took the address of another");
}
