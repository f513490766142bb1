/* perfspy heap counts a running Python's objects, and finds what keeps them. */
#include <signal.h>

#include "heap.h"

enum {
    COUNT = 1000
};

TestSuite(census, .init = enter_scratch, .timeout = 60);

static const char *pid_of(const struct workload *workload)
{
    return scratch_format("%d", workload->pid);
}

static long long figure(const json_t *result, const char *table, const char *name, const char *key)
{
    const json_t *rows = json_object_get(result, table);
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (strcmp(json_string_value(json_object_get(json_array_get(rows, i), "name")), name) == 0)
            return json_integer_value(json_object_get(json_array_get(rows, i), key));
    return 0;
}

static const char *first_name(const json_t *result, const char *table)
{
    return json_string_value(json_object_get(json_array_get(json_object_get(result, table), 0), "name"));
}

TestEachPython(census, counts_each_type_under_its_owner_and_stores_no_value)
{
    static const char *const kept[][2] = {{"InDeque", "__main__.QUEUE"},         {"InSet", "__main__.MEMBERS"},
                                          {"InSlot", "__main__.SLOTS"},          {"InCache", "__main__.cached"},
                                          {"InGenerator", "__main__.GENERATOR"}, {"InClosure", "__main__.CLOSURE"},
                                          {"InClass", "__main__.Registry"},      {"InFrame", "hold().rows"},
                                          {"InCoroutine", "consume().backlog"},  {"InLoopOfCoroutine", "serve()"},
                                          {"Orphan", "[no owner found]"}};
    struct workload owners = python_start(python, "py_owners.py");
    struct folded profile = fold(ARGV(perfspy_path(), "heap", "--json", "-o", "out.folded", "--pid", pid_of(&owners)));
    json_t *result = parse_json(profile.summary);
    cr_assert_str_eq(first_name(result, "owners"), "__main__.SESSIONS");
    cr_assert_eq(figure(result, "types", "Visit", "count"), 20 * COUNT);
    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++) {
        cr_assert_eq(figure(result, "types", kept[i][0], "count"), COUNT, "%s", kept[i][0]);
        cr_assert_geq(figure(result, "owners", kept[i][1], "count"), COUNT, "%s", kept[i][1]);
    }
    char *numbers_size;
    double dict_size = strtod(python_truth(&owners, "sizes"), &numbers_size);
    assert_bytes(&profile, "__main__.SESSIONS;dict;$", dict_size, 0.01);
    assert_bytes(&profile, "__main__.NUMBERS", strtod(numbers_size, NULL), 0.01);
    assert_bytes(&profile, "__main__.BLOB", 500000, 0.01);
    cr_assert_gt(folded_count(&profile, "^;__main__.SESSIONS;dict;list;Visit;.who: str;$"), 20 * COUNT * 48);
    assert_lacks(profile.summary, "hunter2");
    assert_lacks(scratch_read("out.folded"), "hunter2");
    cr_assert_eq(json_integer_value(json_object_get(result, "changed")), 0);
    json_decref(result);
}

Test(census, with_a_duration_ranks_what_grew)
{
    struct workload owners = python_start(python_system(), "py_owners.py");
    struct process perfspy =
        process_start(ARGV(perfspy_path(), "heap", "--json", "-d", "1h", "--pid", pid_of(&owners)));
    process_await_output(&perfspy, "once");
    kill(owners.pid, SIGUSR1);
    process_await_output(&owners.process, "added");
    kill(perfspy.pid, SIGINT);
    json_t *result = parse_json(process_finish(&perfspy).out);
    cr_assert_str_eq(first_name(result, "owners"), "__main__.LATER");
    cr_assert_eq(figure(result, "types", "Latecomer", "count"), COUNT);
    cr_assert_eq(figure(result, "types", "Visit", "count"), 0);
    json_decref(result);
}

Test(census, reads_a_heap_that_is_changing)
{
    struct workload leak = python_start(python_system(), "py_leak.py");
    const char *text = command_run(ARGV(perfspy_path(), "heap", "-d", "300ms", "--limit", "1", "--pid", pid_of(&leak)));
    assert_contains(text, "__main__.KEPT");
    assert_contains(text, "changed while they were read");
}

Test(census, refuses_what_is_no_running_python)
{
    assert_outcome(run(perfspy_path(), "heap", "--pid", start_busy()), 1, "it does not run Python");
    assert_outcome(run(perfspy_path(), "heap", "--", "python3"), 2, "record --mode heap");
}
