/* Python stacks are whole, and are the ones that the interpreter itself reports. */
#include <string.h>

#include "support/command.h"
#include "support/python.h"
#include "support/scratch.h"

#define BRIEFLY "--rate", "5000", "--duration", "300ms"

static void assert_thread_is_as_told(const struct folded *profile, const struct workload *workload, const char *name)
{
    const char *truth = python_truth(workload, name);
    const char *root = scratch_format("^;%.*s", (int)strcspn(truth, ";"), truth);
    assert_some(profile, root);
    const struct folded_stack *expected = folded_parse(scratch_format("%s 1\n", truth)).stacks.items;
    ARRAY_EACH(stack, &profile->stacks) {
        if (strcmp(stack->frames[0], expected->frames[0]) != 0)
            continue;
        for (size_t i = 1; i <= expected->depth; i++) {
            const char *seen = stack->frames[i] ?: "the end", *told = expected->frames[i] ?: "the end";
            if (strcmp(seen, told) != 0)
                cr_assert_fail("in %.0f of the %.0f samples of \"%s\", frame %zu is %s, not %s", stack->count,
                               folded_count(profile, root), name, i, seen, told);
        }
    }
}

static bool has_every_thread(const struct folded *profile)
{
    for (const char *const *name = PYTHON_STACKS_THREADS; *name; name++)
        if (folded_count(profile, scratch_format("^;[thread %s (*", *name)) == 0)
            return false;
    return true;
}

static void assert_all_are_as_told(const struct folded *profile, const struct workload *workload)
{
    for (const char *const *name = PYTHON_STACKS_THREADS; *name; name++)
        assert_thread_is_as_told(profile, workload, *name);
}

TestEachPythonAndBackend(stacks, and_thread_names_are_those_that_python_reports)
{
    struct workload stacks = python_start(python, "py_stacks.py");
    struct folded profile = record(&stacks, BRIEFLY, "--threads");
    /* On a busy machine, one of the six may not have had a CPU in that time. */
    if (!has_every_thread(&profile))
        profile = record(&stacks, "--duration", "3s", "--threads");
    assert_all_are_as_told(&profile, &stacks);
    assert_some(&profile, "café (données.py:2);计算 (计算.py:3);𠀀x (𠀀.py:4);spin (*);$");
    if (python->minor >= 11)
        assert_some(&profile, "Cart.Item.price (*);Cart.Item.price.<locals>.nested (*)");
    workload_finish(&stacks);
}

Test(stacks, merged_by_function_have_each_first_line)
{
    struct workload stacks = python_start(python_system(), "py_stacks.py", "first");
    struct folded profile = record(&stacks, BRIEFLY, "--threads", "-F");
    assert_all_are_as_told(&profile, &stacks);
}

TestEachBackend(stacks, can_be_chosen_by_threading_name)
{
    struct workload stacks = python_start(python_system(), "py_stacks.py");
    struct folded profile =
        record(&stacks, "--duration", WORKING_TIME(0.5), "--thread", "ünï-*", "--full-filenames", "--nolineno");
    assert_share_at_least(&profile, "café (/nowhere/données.py)", 100);
}

TestEachBackend(stacks, in_a_pid_namespace_have_threading_names_and_our_tids)
{
    require_root("making namespaces");
    require_program("unshare");
    struct workload stacks =
        workload_start_command(ARGV("unshare", "--mount-proc", "--pid", "--kill-child", python_system()->path, "-B",
                                    workload_source("py_stacks.py"), WORKLOAD_UNTIL_FINISHED));
    stacks.pid = atoi(scratch_read(scratch_format("/proc/%d/task/%d/children", stacks.pid, stacks.pid)));
    struct folded profile = record(&stacks, BRIEFLY, "--threads");

    const char *inner_tid = strchr(python_truth(&stacks, "generators"), '(') + 1;
    const char *search = scratch_format("grep -lP '^NSpid:.*\\t%d$' /proc/%d/task/*/status | cut -d / -f 5",
                                        atoi(inner_tid), stacks.pid);
    const char *root = scratch_format("^;[thread generators (%d)]", atoi(command_run(ARGV("sh", "-c", search))));
    assert_some(&profile, scratch_format("%s;...;inner_generator (*);spin (*);$", root));
    assert_none(&profile, scratch_format("%s;...;descend (*)", root));
}

TestEachPythonAndBackend(stacks, with_native_frames_are_in_order_and_cause_no_eintr)
{
    struct workload callbacks = python_start(python, "py_callbacks.py");
    struct folded profile = record(&callbacks, BRIEFLY, "--native", "--threads", "--nolineno");
    const char *thread = "^;[thread callbacks (*)]";
    const char *order = scratch_format("%s;...;outer (py_callbacks.py);*sorted;...;key (py_callbacks.py);...;*qsort*;"
                                       "...;compare (py_callbacks.py);spin (py_callbacks.py)",
                                       thread);
    assert_some(&profile, order);
    assert_share_at_least(&profile, order, 95 * folded_count(&profile, thread) / profile.total);
    assert_none(&profile, "*PyEval_EvalFrame*");
    assert_none(&profile, "*PyFunction_Vectorcall*");
    assert_some(&profile, "event_loop (py_callbacks.py)");
    cr_assert_eq(workload_figure(&callbacks, "eintr"), 0);
    cr_assert_gt(workload_figure(&callbacks, "waits"), 0);
}
