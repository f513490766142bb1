/* record --tasks gives each task its time, under the task that awaits it. */
#include <math.h>
#include <signal.h>

#include "support/cli.h"
#include "support/python.h"

#define TASKS "--tasks", "--nolineno", "--rate", "500"
#define OF_HANDLE "[task];serve (*);handle (*);"

enum {
    IDLE_COUNT = 300,
};

TestSuite(tasks, .init = enter_scratch);

/* How many tasks there were with such a stack, on average. */
static double load_of(const struct folded *profile, const char *pattern)
{
    return folded_count(profile, pattern) / (recording_figure(profile, "duration_s") * 500);
}

static void assert_near(double value, double expected, double margin, const char *what)
{
    cr_assert(fabs(value - expected) <= margin, "%s is %.3f, not %.3f", what, value, expected);
}

/* The recording and the service's figures cover the same second. */
static struct folded record_to_the_end(const struct workload *service, const char *const *options)
{
    struct recording recording = recording_start_with(service, command_join(ARGV(TASKS, "--duration", "60s"), options));
    kill(service->pid, SIGUSR1);
    return recording_finish(&recording);
}

static void assert_service_is_as_timed(struct workload *service, const struct folded *profile)
{
    double user = load_of(profile, OF_HANDLE "find_user (*);query (*)");
    double cart = load_of(profile, OF_HANDLE "find_cart (*);query (*)");
    assert_near(100 * user / (user + cart), workload_figure(service, "user_pct"), 5, "find_user's share");
    assert_near(user, workload_figure(service, "user_load"), 0.15, "find_user");
    assert_near(load_of(profile, OF_HANDLE "render (*)"), workload_figure(service, "render_load"), 0.1, "render");
    assert_near(load_of(profile, "[task];take_job (*)"), IDLE_COUNT, IDLE_COUNT * 0.15, "take_job");
    /* A parent's time is that of its children, and is not counted again. */
    assert_near(load_of(profile, "[task];serve (*);[sleeping]"), 0, 0.05, "serve itself");
    assert_near(load_of(profile, OF_HANDLE "[sleeping]"), 0, 0.05, "handle itself");
}

TestEachBackend(tasks, have_the_time_that_their_own_clocks_give)
{
    require_real_cpu("to read 300 tasks 500 times a second");
    struct workload service = python_start(python_system(), "py_task_service.py");
    struct folded profile = record_to_the_end(&service, ARGV("--native", "--threads"));
    assert_service_is_as_timed(&service, &profile);
    assert_some(&profile, OF_HANDLE "render (*);...;deflate*");
    assert_some(&profile, "^;[thread janitor (*)];[task];sweep (*)");
    assert_contains(profile.messages, "A handler's width is its latency");
}

Test(tasks, of_uvloop_have_their_time_too)
{
    require_real_cpu("to read 300 tasks 500 times a second");
    if (run(python_system()->path, "-c", "import uvloop").status != 0)
        cr_skip_test("uvloop is not installed");
    struct workload service = python_start(python_system(), "py_task_service.py", "uvloop");
    struct folded profile = record_to_the_end(&service, RECORD_OPTIONS());
    assert_service_is_as_timed(&service, &profile);
}

Test(tasks, of_other_threads_are_left_out_with_their_threads)
{
    struct workload service = python_start(python_system(), "py_task_service.py");
    struct folded profile = record(&service, TASKS, "--thread", "MainThread", "--duration", "200ms");
    assert_some(&profile, "[task];take_job (*)");
    assert_none(&profile, "sweep (*)");
}

Test(tasks, are_found_in_a_program_that_is_launched)
{
    struct folded profile = record_command(TASKS, "--", "sh", "-c", "exec \"$@\" >/dev/null", "sh",
                                           python_system()->path, "-B", workload_source("py_task_service.py"), "0.5");
    assert_some(&profile, "[task];take_job (*)");
}

Test(tasks, are_pointed_out_on_the_wall_clock_without_the_option)
{
    struct workload service = python_start(python_system(), "py_task_service.py");
    struct folded profile = record(&service, "--mode", "wall", "--duration", "100ms");
    assert_none(&profile, "[task]");
    assert_contains(profile.messages, "The target has asyncio tasks");
    assert_outcome(run(RECORD, "--pid", scratch_format("%d", service.pid), "--tasks", "--mode", "cpu"), 2,
                   "--tasks samples on the wall clock");
}

Test(tasks, that_are_suspended_are_no_part_of_their_thread_in_a_file)
{
    struct workload service = python_start(python_system(), "py_task_service.py");
    command_run(ARGV(RECORD, "--pid", scratch_format("%d", service.pid), "--tasks", "-d", "200ms", "-o",
                     "tasks.perfspy", "-o", "tasks.speedscope.json", "-o", "tasks.trace.json"));
    const char *sql = "SELECT 'named ' || (count(DISTINCT task) > 100) FROM thread_sample WHERE is_suspended";
    assert_contains(command_run(ARGV(perfspy_path(), "query", "tasks.perfspy", sql)), "named 1");
    assert_lacks(command_run(ARGV(perfspy_path(), "why", "tasks.perfspy", "--json")), "take_job");
    assert_contains(scratch_read("tasks.speedscope.json"), "{\"type\":\"sampled\",\"name\":\"suspended tasks\"");
    assert_contains(scratch_read("tasks.trace.json"), "samples of suspended tasks left out]");
    assert_lacks(scratch_read("tasks.trace.json"), "take_job");
}

/* The workload's functions in the stack, with ">" after each. */
static const char *own_functions(const struct folded_stack *stack)
{
    const char *text = "";
    for (size_t i = 0; i < stack->depth; i++)
        if (strstr(stack->frames[i], "(py_task_churn.py)"))
            text = scratch_format("%s%.*s>", text, (int)strcspn(stack->frames[i], " "), stack->frames[i]);
    return text;
}

static bool is_possible(const char *functions)
{
    const char *side = strstr(functions, "left") ? "left" : "right";
    const char *tail = scratch_format("%s_inner>%s_leaf>", side, side);
    const char *const wholes[] = {scratch_format("work>%s>%s", side, tail),
                                  scratch_format("work>%s>%s_child>%s", side, side, tail),
                                  scratch_format("%s_child>%s", side, tail), "idle>", "main>"};
    for (size_t i = 0; i < sizeof wholes / sizeof wholes[0]; i++)
        if (strncmp(wholes[i], functions, strlen(functions)) == 0)
            return true;
    return false;
}

/* The oldest and the newest Python list their tasks, and lay out their frames, in different ways. */
TestEachPython(tasks, that_change_all_the_time_are_never_torn)
{
    if (python->minor != 8 && python->minor != 15 && strcmp(python->path, SYSTEM_PYTHON) != 0)
        return;
    struct workload churn = python_start(python, "py_task_churn.py", "100");
    struct folded profile = record(&churn, TASKS, "--duration", "400ms");
    ARRAY_EACH(stack, &profile.stacks) {
        const char *functions = own_functions(stack);
        cr_assert(strcmp(stack->frames[0], "[task]") != 0 || is_possible(functions), "%s never was", functions);
    }
    assert_some(&profile, "work (*);left (*);left_child (*)");
    assert_near(load_of(&profile, "[task];idle (*)"), 100, 30, "idle");
}
