/* perfspy dump, on Python programs. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dump.h"

#define HUNG_STACK "^;<module> (py_hung.py:*);main (py_hung.py:*);hang (py_hung.py:*);$"

static void assert_thread_is_as_told(const json_t *dump, const struct workload *workload, const char *name)
{
    const json_t *thread = dump_thread(dump, name);
    const char *truth = python_truth(workload, name);
    const char *seen =
        scratch_format("[thread %s (%d)];%s", name, (int)json_integer_value(json_object_get(thread, "tid")),
                       dump_joined(thread, "stack"));
    cr_assert(strcmp(seen, truth) == 0, "saw\n%.1000s\nand not\n%.1000s", seen, truth);
}

static void assert_all_are_as_told(const json_t *dump, const struct workload *workload)
{
    assert_thread_is_as_told(dump, workload, "MainThread");
    for (const char *const *name = PYTHON_STACKS_THREADS; *name; name++)
        assert_thread_is_as_told(dump, workload, *name);
}

TestEachPythonAndBackend(python, threads_are_those_that_python_reports_running_or_stopped)
{
    struct workload stacks = python_start(python, "py_stacks.py");
    const json_t *dump = dump_json(&stacks);
    assert_all_are_as_told(dump, &stacks);
    cr_assert_eq(dump_count(dump, "*pause*"), 1, "the thread without Python frames has no native stack");
    const char *version = dump_string(json_array_get(json_object_get(dump, "processes"), 0), "python_version");
    assert_contains(version, scratch_format("3.%d", python->minor));

    siginfo_t info;
    kill(stacks.pid, SIGSTOP);
    cr_assert_eq(waitid(P_PID, (id_t)stacks.pid, &info, WSTOPPED), 0);
    dump = dump_json(&stacks);
    assert_all_are_as_told(dump, &stacks);
    cr_assert_str_eq(dump_string(dump_thread(dump, "deep"), "state"), "stopped");
    kill(stacks.pid, SIGCONT);
    workload_finish(&stacks);
}

TestEachPythonAndBackend(python, a_hung_process_shows_who_has_the_gil)
{
    struct workload hung = start_hung(python, NULL);
    const json_t *dump = dump_json(&hung), *holder = dump_thread(dump, "MainThread");
    cr_assert_eq(dump_count(dump, HUNG_STACK), 1, "%s", dump_joined(holder, "stack"));
    cr_assert_str_eq(dump_string(holder, "state"), "sleeping");
    cr_assert_str_eq(dump_joined(holder, "holds"), python->is_free_threaded ? "" : "gil");
    cr_assert_str_empty(dump_joined(dump_thread(dump, "bystander"), "holds"));
}

static const json_t *find_local(const json_t *frame, const char *name)
{
    const json_t *locals = json_object_get(frame, "locals");
    for (size_t i = 0; i < json_array_size(locals); i++) {
        if (strcmp(dump_string(json_array_get(locals, i), "name"), name) == 0)
            return json_array_get(locals, i);
    }
    cr_assert_fail("no variable %s in %s", name, json_dumps(frame, 0));
    return NULL;
}

TestEachPython(python, locals_are_what_repr_gives)
{
    struct workload hung = start_hung(python, NULL);
    const json_t *frames = json_object_get(dump_thread(dump_json(&hung, "--locals"), "MainThread"), "frames");
    const json_t *leaf = json_array_get(frames, json_array_size(frames) - 1);
    const char *const *arguments = ARGV("number", "text");
    const char *const *others = ARGV("nothing", "flag", "negative", "large", "real", "data", "items", "pair", "table");
    for (const char *const *name = command_join(arguments, others); *name; name++) {
        const json_t *local = find_local(leaf, *name);
        cr_assert_str_eq(dump_string(local, "value"), python_truth(&hung, *name));
        cr_assert_eq(json_is_true(json_object_get(local, "is_argument")), command_has(arguments, *name), "%s", *name);
    }
}

Test(python, text_has_the_version_the_gil_and_locals_under_their_frame)
{
    const struct python *python = python_system();
    struct workload hung = start_hung(python, NULL);
    const char *text = dump_text(&hung, "-l", "--native", "--thread", "Main*");
    assert_contains(text, scratch_format("\nPython 3.%d", python->minor));
    assert_contains(text, scratch_format("Thread %d \"MainThread\": sleeping, holds the GIL\n", hung.pid));
    assert_lacks(text, "bystander\"");
    for (const char *const *part = ARGV("pause", "    hang (py_hung.py:", "        arg number = 42\n",
                                        "        var real = 2.5\n", "    main (py_hung.py:");
         *part; part++) {
        assert_contains(text, *part);
        text = strstr(text, *part);
    }
}

TestEachBackend(python, native_frames_of_a_sleeper_are_interleaved)
{
    struct workload hung = start_hung(python_system(), NULL);
    const json_t *dump = dump_json(&hung, "--native");
    cr_assert_eq(dump_count(dump, "main (py_hung.py:*);hang (py_hung.py:*);...;*ffi*;*pause*"), 1, "%s",
                 dump_joined(dump_thread(dump, "MainThread"), "stack"));
}

TestEachBackend(python, subprocesses_mix_python_and_native_programs)
{
    require_program("setpriv");
    struct workload hung = start_hung(python_system(), workload_path("chain"));
    cr_assert_eq(json_array_size(json_object_get(dump_json(&hung), "processes")), 1);
    const json_t *dump = dump_json(&hung, "--subprocesses");
    cr_assert_eq(json_array_size(json_object_get(dump, "processes")), 2);
    cr_assert_eq(dump_count(dump, HUNG_STACK), 1);
    assert_contains(dump_joined(dump_thread(dump, "chain"), "stack"), ";main;");
}

static const char *const *unprivileged(const char *const *argv)
{
    if (geteuid() != 0)
        return argv;
    require_program("setpriv");
    return command_join(ARGV("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--pdeathsig=keep"), argv);
}

Test(python, a_process_of_ones_own_needs_no_privilege)
{
    /* The build folder and the sources may be closed to other users. */
    const char *program = PERFSPY_PROGRAM;
    command_run(
        ARGV("cp", program, workload_source("py_stacks.py"), workload_source("py_workload.py"), scratch_path("")));
    struct workload stacks = workload_start_command(
        unprivileged(ARGV(python_system()->path, "-B", scratch_path("py_stacks.py"), WORKLOAD_UNTIL_FINISHED)));
    const char *pid = scratch_format("%d", stacks.pid);
    assert_all_are_as_told(
        dump_parse(command_run(unprivileged(ARGV(scratch_path("perfspy"), "dump", "-j", "-p", pid)))), &stacks);
}
