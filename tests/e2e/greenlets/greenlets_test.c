/* Greenlets, in `dump` and in `record --tasks`. */
#include <math.h>
#include <stdlib.h>

#include "../dump/dump.h"

#define PARKED "py_parked_greenlets.py"
#define SERVICE "py_gevent_service.py"
#define SERVICE_CLIENT_COUNT 4

/* This suite's Pythons are those that have gevent. */
__attribute__((constructor)) static void choose_pythons(void)
{
    setenv("PERFSPY_PYTHONS", getenv("PERFSPY_GEVENT_PYTHONS") ?: "", true);
    setenv("PATH", "/usr/bin:/bin", true);
}

static const struct python *with_gevent(const struct python *python)
{
    const char *probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('gevent'))";
    if (process_run(ARGV(python->path, "-c", probe)).status)
        cr_skip_test("%s has no gevent", python->path);
    return python;
}

static const json_t *task_named(const json_t *dump, const char *name)
{
    const json_t *tasks = json_object_get(dump, "tasks"), *found = NULL;
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        if (strcmp(dump_string(json_array_get(tasks, i), "name"), name) != 0)
            continue;
        cr_assert_null(found, "\"%s\" is there twice", name);
        found = json_array_get(tasks, i);
    }
    cr_assert_not_null(found, "no \"%s\" among %zu tasks", name, json_array_size(tasks));
    return found;
}

static int count_tasks(const json_t *dump, const char *part_of_stack)
{
    const json_t *tasks = json_object_get(dump, "tasks");
    int count = 0;
    for (size_t i = 0; i < json_array_size(tasks); i++)
        count += strstr(dump_joined(json_array_get(tasks, i), "stack"), part_of_stack) != NULL;
    return count;
}

/* `line` is the names of the greenlet's parents, outermost first, and then its own. */
static void assert_stack_is_as_told(const json_t *dump, const struct workload *parked, const char *const *line)
{
    const char *truth = python_truth(parked, *line);
    while (line[1])
        truth = scratch_format("%s;%s", truth, python_truth(parked, *++line));
    const char *seen = dump_joined(task_named(dump, *line), "stack");
    cr_assert(strcmp(seen, truth) == 0, "%s has\n%.1000s\nand not\n%.1000s", *line, seen, truth);
}

static void assert_all_are_found(const json_t *dump)
{
    cr_assert_eq(count_tasks(dump, "await_event ("), 300);
    cr_assert_eq(count_tasks(dump, "nap ("), 100);
    for (const char *const *absent = ARGV("never_started (", "ended (", "orphaned (", "Hub.run ("); *absent; absent++)
        cr_assert_eq(count_tasks(dump, *absent), 0, "a task is in %s", *absent);
}

static void assert_waits_are_named(const json_t *dump)
{
    const char *const waits[][2] = {
        {"event", "an Event"},          {"timer", "a timer"}, {"queue", "a Queue"},
        {"semaphore", "a Semaphore"},   {"socket", "I/O"},    {"cart", "prices"},
        {"handler", "user and 1 more"}, {"hen", "egg"},       {"quitter", "an Event"},
    };
    for (size_t i = 0; i < sizeof waits / sizeof *waits; i++)
        cr_assert_str_eq(dump_string(task_named(dump, waits[i][0]), "awaits"), waits[i][1]);
}

static json_int_t tid_of(const json_t *object)
{
    return json_integer_value(json_object_get(object, "tid"));
}

static void assert_dump_is_right(const struct workload *parked)
{
    const json_t *dump = dump_json(parked);
    assert_all_are_found(dump);
    assert_waits_are_named(dump);
    for (const char *const *name = ARGV("main greenlet", "event", "timer", "queue", "semaphore", "socket", "through C",
                                        "deep", "frameless", "handler", "hen", "egg", "abandoned", "step_aside");
         *name; name++)
        assert_stack_is_as_told(dump, parked, ARGV(*name));
    assert_stack_is_as_told(dump, parked, ARGV("handler", "user"));
    assert_stack_is_as_told(dump, parked, ARGV("handler", "cart", "prices"));

    const json_t *blocker = task_named(dump, "blocker");
    cr_assert_str_eq(dump_string(blocker, "state"), "running");
    assert_contains(dump_joined(blocker, "stack"), scratch_format("%s;block (", python_truth(parked, "main greenlet")));
    cr_assert_eq(tid_of(task_named(dump, "event")), parked->pid);
    cr_assert_eq(tid_of(task_named(dump, "step_aside")), tid_of(dump_thread(dump, "step_aside")));
}

TestEachPython(greenlets, dump_has_the_stacks_that_greenlet_reports_and_what_each_awaits)
{
    struct workload parked = python_start(with_gevent(python), PARKED);
    assert_dump_is_right(&parked);
}

Test(greenlets, are_found_without_privilege_and_without_pythons_own_allocator)
{
    backend_select("ptrace");
    setenv("PYTHONMALLOC", "malloc", true);
    struct workload parked = python_start(with_gevent(python_system()), PARKED);
    assert_dump_is_right(&parked);
    assert_contains(dump_text(&parked), "300 greenlets");
}

Test(greenlets, are_pointed_out_by_a_recording_that_leaves_them_out)
{
    backend_select("auto");
    struct workload parked = python_start(with_gevent(python_system()), PARKED);
    struct folded profile = record(&parked, "--mode", "wall", "--rate", "100", "--duration", "0.2");
    assert_contains(profile.messages, "The target has greenlets");
    assert_none(&profile, "await_event*");
}

Test(greenlets, that_keep_the_hub_are_named_by_their_hold)
{
    struct workload parked = python_start(with_gevent(python_system()), PARKED);
    const char *program = PERFSPY_PROGRAM, *pid = scratch_format("%d", parked.pid);
    const char *holds = command_run(ARGV(program, "locks", "--lock", "loop", "--pid", pid, "--duration", "0.3"));
    assert_contains(holds, "in task blocker");
}

Test(greenlets, of_a_package_that_is_too_old_are_said_to_be_unreadable)
{
    backend_select("auto");
    const char *program =
        "import greenlet, signal; greenlet.__version__ = '1.1.3'; print('ready', flush=True); signal.pause()";
    struct workload old = workload_start_command(ARGV(with_gevent(python_system())->path, "-c", program));
    assert_contains(record(&old, "--tasks", "--rate", "100", "--duration", "0.1").messages, "older than 2.0");
}

TestEachBackend(greenlets, that_come_and_go_have_their_latency_under_the_greenlet_that_joins_them)
{
    struct workload service = python_start(with_gevent(python_system()), SERVICE, "serve");
    /* At so low a rate, there is time to read every greenlet at every tick. */
    struct folded profile = record(&service, "--tasks", "--rate", "16", "--duration", "1");
    double user = folded_count(&profile, "^;[greenlet];client*;handle*;load_user*");
    double cart = folded_count(&profile, "^;[greenlet];client*;handle*;load_cart*");
    double user_pct = 100 * user / (user + cart), true_pct = workload_figure(&service, "user_pct");
    cr_assert_lt(fabs(user_pct - true_pct), 12, "load_user has %.1f%%, not %.1f%%", user_pct, true_pct);
    cr_assert_gt(user, 0.97 * folded_count(&profile, "load_user*"));

    /* On a busy machine the looks are far apart, and the time after the last one has no samples. */
    double in_flight = (user + cart) / (16 * recording_figure(&profile, "duration_s"));
    double true_in_flight = workload_figure(&service, "in_flight");
    cr_assert(in_flight > 0.6 * true_in_flight && in_flight < 1.3 * SERVICE_CLIENT_COUNT, "%.1f in flight, not %.1f",
              in_flight, true_in_flight);
    cr_assert_lt(recording_figure(&profile, "lost"), 0.1 * profile.total);
    cr_assert_eq(folded_count(&profile, "[greenlet];...;Hub.run*"), 0);
}

Test(greenlets, that_switch_all_the_time_are_never_shown_torn)
{
    backend_select("auto");
    struct workload flicker = python_start(with_gevent(python_system()), SERVICE, "flicker");
    struct folded profile = record(&flicker, "--tasks", "--rate", "500", "--duration", "0.5");
    for (const char *const *colour = ARGV("red", "blue"); *colour; colour++) {
        const char *whole = scratch_format("alternate*;%1$s_outer*;%1$s_middle*;%1$s_inner*", *colour);
        assert_some(&profile, whole);
        cr_assert_eq(folded_count(&profile, scratch_format("%s_inner*", *colour)), folded_count(&profile, whole));
    }
    assert_none(&profile, "red*;...;blue*");
    assert_none(&profile, "blue*;...;red*");
    assert_none(&profile, "^;[greenlet];$");
}
