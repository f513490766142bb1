/* Real programs in which two functions have one name. Each burns the CPU time that it is told to. */
#include <sys/stat.h>

#include "support/cli.h"
#include "support/python.h"

TestSuite(recorded, .init = enter_scratch);

#define FAST_RECORD RECORD, "--quiet", "--rate", "500"

/* Returns the path of its script, which spends its arguments' seconds in users' and then orders' index(). */
static const char *write_shop(const char *root)
{
    static const char *const packages[] = {"users", "orders"};
    cr_assert_eq(mkdir(root, 0755), 0);
    for (int i = 0; i < 2; i++) {
        cr_assert_eq(mkdir(scratch_format("%s/%s", root, packages[i]), 0755), 0);
        scratch_write(scratch_format("%s/%s/views.py", root, packages[i]),
                      "import time\n"
                      "def index(seconds):\n"
                      "    end = time.thread_time() + seconds\n"
                      "    while time.thread_time() < end: sum(range(1000))\n");
    }
    return scratch_write(scratch_format("%s/main.py", root), "import sys, users.views, orders.views\n"
                                                             "users.views.index(float(sys.argv[1]))\n"
                                                             "orders.views.index(float(sys.argv[2]))\n");
}

static json_t *find_row(json_t *result, const char *name)
{
    json_t *row;
    size_t i;
    json_array_foreach(json_object_get(result, "functions"), i, row)
    {
        if (strcmp(json_string_value(json_object_get(row, "name")), name) == 0)
            return row;
    }
    cr_assert_fail("no %s in %s", name, json_dumps(result, 0));
    return NULL;
}

static void assert_thrice(json_t *result, const char *light, const char *heavy)
{
    double light_ms = json_number_value(json_object_get(find_row(result, light), "total_ms"));
    double heavy_ms = json_number_value(json_object_get(find_row(result, heavy), "total_ms"));
    cr_assert_float_eq(heavy_ms / (light_ms + heavy_ms), 0.75, 0.12, "%g and %g ms", light_ms, heavy_ms);
}

Test(recorded, thread_namesakes_are_apart_in_every_output_and_in_a_diff_of_two_checkouts)
{
    const char *python = python_system()->path;
    assert_outcome(run(FAST_RECORD, "-o", "old.perfspy", "--", python, write_shop("old"), "0.15", "0.45"), 0, "");
    assert_outcome(run(FAST_RECORD, "-o", "new.perfspy", "--", python, write_shop("new"), "0.45", "0.15"), 0, "");
    json_t *report = parse_json(run(perfspy_path(), "report", "old.perfspy", "--json").out);
    assert_thrice(report, "index (users/views.py)", "index (orders/views.py)");
    json_decref(report);

    static const char *const formats[] = {"folded", "flamegraph", "speedscope", "chrometrace"};
    for (int i = 0; i < 4; i++) {
        const char *text = run(perfspy_path(), "render", "old.perfspy", "-f", formats[i], "-o", "-").out;
        assert_contains(text, "index (users/views.py:4)");
        assert_contains(text, "index (orders/views.py:4)");
    }

    assert_outcome(run(perfspy_path(), "render", "old.perfspy", "-o", "old.folded", "-o", "old.pb.gz"), 0, "");
    static const char *const inputs[] = {"old.perfspy", "old.folded", "old.pb.gz"};
    for (int i = 0; i < 3; i++) {
        json_t *diff = parse_json(run(perfspy_path(), "diff", inputs[i], "new.perfspy", "--json").out);
        json_t *users = find_row(diff, "index (users/views.py)"), *orders = find_row(diff, "index (orders/views.py)");
        cr_assert_str_eq(json_string_value(json_object_get(users, "status")), "both");
        cr_assert_gt(json_number_value(json_object_get(json_object_get(users, "total"), "change_pct")), 80);
        cr_assert_lt(json_number_value(json_object_get(json_object_get(orders, "total"), "change_pct")), -40);
        json_decref(diff);
    }
}

Test(recorded, top_keeps_what_a_function_had_before_its_namesake_turned_up)
{
    struct outcome outcome = run(perfspy_path(), "top", "--json", "--interval", "50ms", "--mode", "cpu", "--rate",
                                 "500", "--", python_system()->path, write_shop("shop"), "0.3", "0.9");
    assert_outcome(outcome, 0, "");
    char *lines = scratch_own(strdup(outcome.out));
    *strrchr(lines, '\n') = '\0';
    const char *last = strrchr(lines, '\n') ?: lines;
    assert_lacks(last, "index (views.py)");
    json_t *board = parse_json(last);
    assert_thrice(board, "index (users/views.py)", "index (orders/views.py)");
    json_decref(board);
}

static const char *write_unit(const char *name)
{
    return scratch_write(scratch_format("%s.c", name),
                         scratch_format("#include <time.h>\n"
                                        "static __attribute__((noinline)) void init(long ms) {\n"
                                        "    for (clock_t end = clock() + ms * 1000; clock() < end;)\n"
                                        "        for (volatile int i = 0; i < 9999; i++) {}\n"
                                        "}\n"
                                        "long %s(long ms) { init(ms); return ms; }\n",
                                        name));
}

static void assert_native_labels(const char *light, const char *heavy)
{
    assert_outcome(run(FAST_RECORD, "-o", "a.perfspy", "--", "./program"), 0, "");
    json_t *report = parse_json(run(perfspy_path(), "report", "a.perfspy", "--json").out);
    assert_thrice(report, light, heavy);
    find_row(report, "main");
    json_decref(report);
}

Test(recorded, static_functions_go_by_their_files_and_those_of_libraries_by_their_libraries)
{
    require_program("cc");
    const char *a = write_unit("a"), *b = write_unit("b");
    scratch_write("main.c", "long a(long), b(long);\nint main(void) { return a(150) + b(450) == 0; }\n");
    static const char *const debug_flags[] = {"-g", "-g0"};
    for (int i = 0; i < 2; i++) {
        assert_outcome(run("cc", "-O2", debug_flags[i], "main.c", a, b, "-o", "program"), 0, "");
        assert_native_labels("init (a.c)", "init (b.c)");
    }
    assert_outcome(run("cc", "-O2", "-g", "-shared", "-fPIC", a, "-o", "liba.so"), 0, "");
    assert_outcome(run("cc", "-O2", "-g", "-shared", "-fPIC", b, "-o", "libb.so"), 0, "");
    assert_outcome(run("cc", "-O2", "main.c", "./liba.so", "./libb.so", "-o", "program"), 0, "");
    assert_native_labels("init (liba.so)", "init (libb.so)");
}
