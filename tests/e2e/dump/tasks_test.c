/* dump lists each asyncio task, under the tasks that await it. */
#include <signal.h>

#include "dump.h"

enum {
    JOB_COUNT = 40
};

static const json_t *task_named(const json_t *dump, const char *name)
{
    const json_t *tasks = json_object_get(dump, "tasks"), *found = NULL;
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        if (strcmp(dump_string(json_array_get(tasks, i), "name"), name) != 0)
            continue;
        cr_assert_null(found, "%s is listed twice", name);
        found = json_array_get(tasks, i);
    }
    cr_assert(found, "%s is not listed", name);
    return found;
}

static json_int_t tid_of(const json_t *object)
{
    return json_integer_value(json_object_get(object, "tid"));
}

static void assert_stack(const json_t *dump, const char *name, const char *truth)
{
    const char *seen = dump_joined(task_named(dump, name), "stack");
    struct folded stack = folded_parse(scratch_format("%s 1\n", seen));
    cr_assert(folded_count(&stack, scratch_format("^;%s;$", truth)) == 1, "%s is in\n%s\nand not\n%s", name, seen,
              truth);
}

static void assert_family_is_as_told(const struct workload *family)
{
    const json_t *dump = dump_json(family);
    size_t count = JOB_COUNT;
    for (const char *line = python_output(family) + 1; strchr(line, '\t'); line = strchr(line, '\n') + 1) {
        const char *name = scratch_format("%.*s", (int)strcspn(line, "\t"), line);
        /* Its line changes as it prints the truth. */
        if (strcmp(name, "blocker") == 0)
            assert_stack(dump, name, scratch_format("%s;block (*);hang (*)", python_truth(family, "main")));
        else if (strcmp(name, "jobs") != 0)
            assert_stack(dump, name, python_truth(family, name));
        count += strcmp(name, "jobs") != 0;
    }
    for (int i = 0; i < JOB_COUNT; i++)
        assert_stack(dump, scratch_format("job-%d", i), python_truth(family, "jobs"));
    cr_assert_eq(json_array_size(json_object_get(dump, "tasks")), count);

    static const char *const facts[][3] = {
        {"blocker", "state", "running"},
        {"unstarted", "state", "ready"},
        {"takes_turns", "state", "ready"},
        {"grandchild", "state", "waiting"},
        {"grandchild", "awaits", "a future"},
        {"child", "awaits", "grandchild"},
        {"by_gather", "awaits", "child and 1 more"},
        {"by_wait_for", "awaits", "timed"},
        {"by_shield", "awaits", "shielded"},
        {"by_as_completed", "awaits", "completing"},
        {"gathers_for_later", "awaits", "a future"},
        {"cycle-1", "awaits", "cycle-2"},
    };
    for (size_t i = 0; i < sizeof facts / sizeof facts[0]; i++)
        cr_assert_str_eq(dump_string(task_named(dump, facts[i][0]), facts[i][1]), facts[i][2], "%s of %s", facts[i][1],
                         facts[i][0]);
    assert_contains(dump_string(task_named(dump, "by_wait"), "awaits"), " and 1 more");
    if (strstr(python_output(family), "\ngrouped\t"))
        cr_assert_str_eq(dump_string(task_named(dump, "by_group_exit"), "awaits"), "grouped");
    cr_assert_eq(tid_of(task_named(dump, "elsewhere")), tid_of(dump_thread(dump, "other")));
    cr_assert_eq(tid_of(task_named(dump, "child")), family->pid);
}

TestEachPython(tasks, are_each_under_the_task_that_awaits_them)
{
    struct workload family = python_start(python, "py_task_family.py");
    backend_select("ptrace");
    assert_family_is_as_told(&family);
}

TestEachBackend(tasks, of_uvloop_and_anyio_are_the_same)
{
    if (process_run(ARGV(python_system()->path, "-c", "import uvloop, anyio")).status != 0)
        cr_skip_test("uvloop or AnyIO is not installed");
    struct workload family = python_start(python_system(), "py_task_family.py", "uvloop", "anyio");
    assert_family_is_as_told(&family);
}

Test(tasks, that_are_written_in_python_are_the_same)
{
    struct workload family = python_start(python_system(), "py_task_family.py", "python");
    assert_family_is_as_told(&family);
}

Test(tasks, are_found_after_their_type_is_replaced_as_nest_asyncio_does)
{
    struct workload family = python_start(python_system(), "py_task_family.py", "renamed");
    assert_family_is_as_told(&family);
}

Test(tasks, are_grouped_by_stack_in_text_and_follow_their_thread)
{
    struct workload family = python_start(python_system(), "py_task_family.py");
    const char *text = dump_text(&family);
    assert_contains(
        text,
        scratch_format("\n40 asyncio tasks of thread %d (\"job-0\", \"job-1\", \"job-2\", ...): waiting for a future\n",
                       family.pid));
    cr_assert_eq(strstr(text, " asyncio task"), strstr(text, " asyncio tasks of"), "the largest group is not first");
    assert_contains(text, "(\"child\"): waiting for grandchild\n    directly (py_task_family.py:");
    assert_contains(text, ")\n  awaited by\n    by_gather (py_task_family.py:");

    const json_t *dump = dump_json(&family, "--thread", "other");
    cr_assert_eq(json_array_size(json_object_get(dump, "tasks")), 1);
    task_named(dump, "elsewhere");
}

TestEachPython(tasks, that_a_fork_has_copied_are_only_their_parents)
{
    struct workload family = python_start(python, "py_task_fork.py");
    backend_select("ptrace");
    const json_t *dump = dump_json(&family, "--subprocesses");
    cr_assert_eq(tid_of(task_named(dump, "forker")), family.pid);
    cr_assert_eq(tid_of(task_named(dump, "inherited")), family.pid);
    cr_assert_neq(tid_of(task_named(dump, "own")), family.pid);
    kill((pid_t)tid_of(task_named(dump, "own")), SIGKILL);
}

Test(tasks, are_none_in_a_program_without_asyncio)
{
    struct workload hung = start_hung(python_system(), NULL);
    const json_t *tasks = json_object_get(dump_json(&hung), "tasks");
    cr_assert(json_is_array(tasks) && json_array_size(tasks) == 0);
}
