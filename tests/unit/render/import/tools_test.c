/* What other profilers really write, about programs whose stacks we know. */
#include "imported.h"
#include "support/command.h"
#include "support/python.h"
#include "support/scratch.h"
#include "support/workload.h"

Test(real_tools, perf_script_is_read_with_every_period)
{
    require_program("perf");
    const char *data = scratch_path("perf.data");
    const char *program = workload_compile("cc", "chain.c", "-O1", "-fno-omit-frame-pointer");
    struct outcome recording =
        process_run(ARGV("perf", "record", "--event", "cpu-clock:u", "--count", "500000", "-g", "--sample-cpu",
                         "--no-buildid", "--no-buildid-cache", "--no-bpf-event", "--output", data, program, "0.3"));
    if (recording.status != 0)
        cr_skip_test("perf may not record here: %s", recording.err);

    const char *const *columns = ARGV("+pid", "-cpu", "-time", "-symoff,-dso");
    for (; *columns; columns++) {
        const char *text = command_run(ARGV("perf", "script", "--header", "--input", data, "--fields", *columns));
        double count = 0;
        for (const char *next = text; (next = strstr(next, " 500000 cpu-clock:u:")); next++)
            count++;
        struct imported imported = read_text(text);
        cr_assert_str_empty(imported.notes, "%s: %s", *columns, imported.notes);
        cr_assert(count > 0 && imported.total == count * 500000 && imported.rate_hz == 2000, "%s", *columns);
        assert_has(imported.folded, ";leaf ");
        assert_has(imported.folded, ";main;");
    }
}

static const char *record_with_py_spy(const char *format)
{
    const char *py_spy = getenv("PERFSPY_PY_SPY"), *path = scratch_path("profile");
    if (!py_spy)
        require_program(py_spy = "py-spy");
    require_root("py-spy attaches to a process that is not its child");
    struct workload workload = python_start(python_system(), "py_stacks.py");
    command_run(ARGV(py_spy, "record", "--format", format, "--output", path, "--duration", "1", "--rate", "20",
                     "--idle", "--nonblocking", "--pid", scratch_format("%d", workload.pid)));
    return path;
}

Test(real_tools, py_spy_raw_is_read_with_every_sample)
{
    const char *path = record_with_py_spy("raw");
    double total = 0;
    for (const char *text = scratch_read(path), *end; (end = strchr(text, '\n')); text = end + 1)
        total += strtod(memrchr(text, ' ', (size_t)(end - text)), NULL);
    struct imported imported = read_file(path);
    cr_assert(total > 0 && imported.total == total);
    cr_assert_str_empty(imported.notes);
    assert_has(imported.folded, "py_stacks.py:");
}

Test(real_tools, py_spy_speedscope_is_read_with_every_sample)
{
    const char *path = record_with_py_spy("speedscope");
    double count = 0;
    for (const char *next = scratch_read(path); (next = strstr(next, "0.05")); next++)
        count += next[-1] == '[' || next[-1] == ',';
    struct imported imported = read_file(path);
    cr_assert_float_eq(imported.total, count * 0.05, 1e-6);
    cr_assert(imported.ns_per_weight == 1e9 && imported.rate_hz == 20 && imported.thread_count > 1);
    assert_has(imported.folded, "_bootstrap;_bootstrap_inner;run");
}

Test(real_tools, austin_full_is_read_with_all_its_time)
{
    const char *austin = getenv("PERFSPY_AUSTIN"), *path = scratch_path("profile");
    if (!austin)
        require_program(austin = "austin");
    command_run(ARGV(austin, "--full", "--interval", "5ms", "--timeout", "10s", "--output", path, python_system()->path,
                     "-B", workload_source("py_burn.py"), "0.3"));
    double total = 0;
    for (const char *text = scratch_read(path), *end; (end = strchr(text, '\n')); text = end + 1)
        total += *text == 'P' ? strtod(memrchr(text, ' ', (size_t)(end - text)), NULL) : 0;
    struct imported imported = read_file(path);
    cr_assert(total > 0 && imported.total == total && imported.ns_per_weight == 1000);
    cr_assert_str_empty(imported.notes);
    assert_has(imported.folded, ");burn (py_burn.py:");
}

Test(real_tools, nodes_cpuprofile_is_read_with_all_its_time)
{
    require_program("node");
    command_run(ARGV("node", "--cpu-prof", "--cpu-prof-dir", scratch_path(""), "--cpu-prof-name", "profile",
                     workload_source("jit.cjs"), "0.1"));
    /* The clock may step back, and the samples last until the latest time that it showed. */
    const char *sum = "let now = 0, latest = 0;"
                      "for (const delta of JSON.parse(fs.readFileSync(process.argv[1])).timeDeltas)"
                      "  latest = Math.max(latest, now += delta);"
                      "latest";
    double total_us = strtod(command_run(ARGV("node", "--print", sum, scratch_path("profile"))), NULL);
    struct imported imported = read_file(scratch_path("profile"));
    cr_assert(total_us > 0 && imported.total == total_us * 1000);
    cr_assert_str_empty(imported.notes);
    assert_has(imported.folded, ";runFor;fibonacci;fibonacci");
}
