/* --mode memory and the resident-memory counter, against workloads that grow by known amounts. */
#include <math.h>
#include <signal.h>

#include "render/number.h"
#include "support/cli.h"
#include "support/python.h"

#define MB 1e6
#define MEMORY "--mode", "memory", "--rate", "1000", "--duration", "60"

TestSuite(growth, .init = enter_scratch);

static struct folded grow_under(struct recording recording, const struct workload *workload)
{
    kill(workload->pid, SIGUSR1);
    process_await_output(&workload->process, "grown");
    kill(recording.process.pid, SIGINT);
    return recording_finish(&recording);
}

static void assert_size(const struct folded *profile, const char *pattern, double expected, double margin)
{
    double bytes = folded_count(profile, pattern);
    cr_assert(fabs(bytes - expected) <= margin, "%s has %.0f bytes, not %.0f:\n%s%s", pattern, bytes, expected,
              scratch_read(scratch_path("recording.folded")), profile->messages);
}

/* A column of the first row that the query gives of the counter in out.perfspy. */
static double counter_figure(const struct workload *workload, const char *column, const char *order)
{
    const char *sql = scratch_format("SELECT %s AS figure FROM counter WHERE name = 'resident memory' AND "
                                     "category = 'memory' AND pid = %d ORDER BY ts %s LIMIT 1",
                                     column, workload->pid, order);
    struct outcome outcome = run(perfspy_path(), "query", "--json", "out.perfspy", sql);
    json_t *rows = parse_json(outcome.out);
    const json_t *figure = json_object_get(json_array_get(rows, 0), "figure");
    cr_assert(json_is_number(figure), "no %s in: %s%s", column, outcome.out, outcome.err);
    double value = json_number_value(figure);
    json_decref(rows);
    return value;
}

TestEachBackend(growth, gives_threads_that_grow_at_once_their_own_sizes)
{
    struct workload workload = workload_start("growth");
    struct folded profile =
        grow_under(recording_start(&workload, MEMORY, "--threads", "-o", "out.svg", "-o", "out.perfspy"), &workload);
    assert_size(&profile, "[thread growth *;...;main;grow_large", 300 * MB, 30 * MB);
    assert_size(&profile, "[thread helper *;...;grow_small", 100 * MB, 10 * MB);
    assert_size(&profile, "spin", 0, recording_figure(&profile, "guessed") + 2 * MB);

    double net = workload_figure(&workload, "last_bytes") - workload_figure(&workload, "first_bytes");
    cr_assert_float_eq(recording_figure(&profile, "net_growth_bytes"), net, net / 20);
    cr_assert_eq(recording_figure(&profile, "growth_bytes"), profile.total);
    cr_assert_float_eq(profile.total + recording_figure(&profile, "lost"), net, net / 20);
    cr_assert_float_eq(counter_figure(&workload, "value", "DESC"), workload_figure(&workload, "last_bytes"), net / 50);
    cr_assert_leq(counter_figure(&workload, "count(*)", "ASC"), 3 + 40 * recording_figure(&profile, "duration_s"));
    assert_contains(profile.messages, " MB first touched in ");
    assert_lacks(profile.messages, "For a leak, use --mode heap");
    assert_contains(scratch_read("out.svg"),
                    scratch_format("grow_large (%s, ", number_of_bytes(folded_count(&profile, "grow_large")).text));
}

TestEachBackend(growth, gives_python_functions_their_sizes)
{
    struct workload workload = python_start(python_system(), "py_growth.py");
    struct folded profile = grow_under(recording_start(&workload, MEMORY), &workload);
    assert_size(&profile, "main (*;grow_large (*", 300 * MB, 30 * MB);
    assert_size(&profile, "main (*;grow_small (*", 100 * MB, 10 * MB);
    assert_size(&profile, "spin (*", 0, recording_figure(&profile, "guessed") + 2 * MB);
}

Test(growth, ebpf_sees_every_way_to_grow_in_a_launched_child)
{
    backend_select("ebpf");
    struct folded profile = record_command(MEMORY, "--subprocesses", "--kernel", "--", "sh", "-c",
                                           "\"$0\" 0 now ways >/dev/null; :", workload_path("growth"));
    static const char *const ways[] = {"by_huge_pages", "by_populate", "by_read;...;*read*_[k]", "by_file",
                                       "in_bursts"};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        assert_size(&profile, scratch_format("[process growth *;...;%s", ways[i]), 20 * MB, 3 * MB);
    assert_size(&profile, "churn", 160 * MB, 16 * MB);
    assert_size(&profile, "*bpf*", 0, 0);
    assert_contains(profile.messages, "For a leak, use --mode heap");
}

Test(growth, ptrace_does_not_blame_the_sleep_or_the_work_that_follows)
{
    require_real_cpu("for ptrace to catch a thread as it grows");
    backend_select("ptrace");
    struct workload workload = workload_start("growth", "ways");
    struct folded profile = grow_under(recording_start(&workload, MEMORY), &workload);
    assert_size(&profile, "*sleep*", 0, recording_figure(&profile, "guessed") + MB);
    assert_size(&profile, "spin", 0, recording_figure(&profile, "guessed") + 4 * MB);
    assert_size(&profile, "by_populate", 20 * MB, recording_figure(&profile, "guessed") + 8 * MB);
    cr_assert_lt(recording_figure(&profile, "guessed"), profile.total / 2, "%s", profile.messages);
    cr_assert_gt(folded_count(&profile, "in_bursts") + folded_count(&profile, "[not caught]"), 12 * MB);
}

TestEachBackend(growth, a_steady_process_has_one_counter_value_in_cpu_mode_too)
{
    struct workload workload = workload_start("growth");
    workload_await_sleepers(&workload, 1);
    record(&workload, "--duration", "60ms", "-o", "out.perfspy");
    cr_assert_eq(counter_figure(&workload, "count(*)", "ASC"), 1);
    cr_assert_eq(counter_figure(&workload, "ts - (SELECT ts FROM profile)", "ASC"), 0);
}

Test(growth, is_refused_where_time_is_measured_and_explained_where_there_is_none)
{
    assert_outcome(run(RECORD, "--mode", "memory", "--gil", "--", "true"), 2, "cannot be combined with a lock option");
    assert_outcome(run(perfspy_path(), "snapshot", "--mode", "memory", "--", "true"), 2, "cannot take --mode memory");
    assert_outcome(run(perfspy_path(), "check", "--against", "true", "--mode", "memory", "--", "true"), 2,
                   "cannot take --mode memory");
    struct workload workload = workload_start("growth");
    workload_await_sleepers(&workload, 1);
    backend_select("ptrace");
    assert_contains(record(&workload, "--mode", "memory", "--duration", "20ms").messages, "No growth: the target made");
}

Test(growth, sizes_have_three_digits)
{
    cr_assert_str_eq(number_of_bytes(0).text, "0 B");
    cr_assert_str_eq(number_of_bytes(999600).text, "1 MB");
    cr_assert_str_eq(number_of_bytes(300.2 * MB).text, "300 MB");
    cr_assert_str_eq(number_of_bytes(-1250).text, "-1.25 kB");
}
