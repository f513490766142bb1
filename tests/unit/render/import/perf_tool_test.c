/* What the real perf writes of one recording, in the many ways that it can, must all come to the same stacks. */

#include "base/hash.h"
#include "base/memory.h"
#include "imported.h"
#include "support/command.h"
#include "support/scratch.h"
#include "support/workload.h"

#define PERIOD 2000000
#define DATA_OPTIONS "--data", "--weight", "--sample-cpu", "--user-regs=ax", "--clockid=monotonic"

/* The name ends in a number, and without PIE most addresses pass for decimal numbers. */
static const char *record_with_perf(const char *const *options)
{
    require_program("perf");
    const char *data = scratch_path("perf.data"), *program = scratch_path("Worker 2");
    cr_assert_eq(rename(workload_compile("cc", "chain.c", "-O1", "-g", "-no-pie", "-fno-omit-frame-pointer"), program),
                 0);
    const char *const *argv = ARGV("perf", "record", "--event", "cpu-clock:u", "--count", "2000000", "--no-buildid",
                                   "--no-buildid-cache", "--no-bpf-event", "--output", data);
    struct outcome recording = process_run(command_join(command_join(argv, options), ARGV(program, "0.2")));
    if (recording.status != 0)
        cr_skip_test("perf may not record here: %s", recording.err);
    return data;
}

static const char *script(const char *data, const char *fields)
{
    return command_run(ARGV("perf", "script", "--input", data, "--no-inline", "--fields", fields));
}

static double count_in(const char *text, const char *part)
{
    double count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

/* Of the lines that have `part`. */
static double weight_in(const char *folded, const char *part)
{
    double weight = 0;
    for (const char *end; (folded = strstr(folded, part)) && (end = strchr(folded, '\n')); folded = end)
        weight += strtod(memrchr(folded, ' ', (size_t)(end - folded)), NULL);
    return weight;
}

static void assert_any_fields_are_read(const char *data)
{
    static const char *const optional[] = {"comm",   "pid",    "tid",   "cpu",   "misc", "tod",
                                           "time",   "period", "event", "flags", "addr", "data_src",
                                           "weight", "symoff", "dso",   "uregs", "insn"};
    double count = count_in(script(data, "event"), "\n"), in_leaf = count_in(script(data, "ip,sym"), " leaf\n");
    cr_assert_gt(in_leaf, 0);
    for (uint64_t round = 0, seed = 1; round < 14; round++) {
        const char *fields = "ip,sym";
        for (size_t i = 0; round && i < COUNT_OF(optional); i++) {
            if (random_next(&seed) % (2 + round % 3) == 0)
                fields = scratch_format("%s,%s", fields, optional[i]);
        }
        struct imported imported = read_text(script(data, fields));
        double weight = strstr(fields, "period") ? PERIOD : 1;
        cr_assert_str_empty(imported.notes, "%s: %s", fields, imported.notes);
        cr_assert_eq(imported.total, count * weight, "%s gave\n%s", fields, imported.folded);
        cr_assert_eq(weight_in(imported.folded, "leaf "), in_leaf * weight, "%s gave\n%s", fields, imported.folded);
        cr_assert_eq(weight_in(imported.folded, "Worker 2;"), strstr(fields, "comm") ? imported.total : 0,
                     "%s gave\n%s", fields, imported.folded);
    }
    struct imported with_lines = read_text(script(data, "comm,ip,sym,srcline,srccode"));
    cr_assert_str_empty(with_lines.notes);
    cr_assert_eq(weight_in(with_lines.folded, "leaf "), in_leaf);
    assert_has(with_lines.places, "leaf  chain.c:");
    assert_refused(script(data, "comm,tid"), "no ip column");
}

Test(real_perf, any_fields_of_perf_script_are_read_with_call_chains, .timeout = 120)
{
    assert_any_fields_are_read(record_with_perf(ARGV("-g", DATA_OPTIONS)));
}

Test(real_perf, any_fields_of_perf_script_are_read_without_call_chains, .timeout = 120)
{
    assert_any_fields_are_read(record_with_perf(ARGV(DATA_OPTIONS)));
}

Test(real_perf, each_style_of_perf_report_gives_the_stacks_of_perf_script, .timeout = 120)
{
    const char *data = record_with_perf(ARGV("-g"));
    struct imported expected = read_text(script(data, "comm,ip,sym"));
    const char *stack = ";main;outer;leaf ";
    double share = weight_in(expected.folded, stack) / expected.total;
    cr_assert_gt(share, 0, "%s", expected.folded);
    const struct {
        const char *const *options, *unit;
        double total;
    } styles[] = {
        {ARGV("-g", "folded"), "ns", expected.total * PERIOD},
        {ARGV("-g", "folded", "--no-children", "--quiet"), "percent", 100},
        {ARGV("-g", "folded,0,caller,count", "--no-children", "-n", "--sort", "comm"), "samples", expected.total},
        {ARGV("-g", "folded,0,caller,count,address"), "samples", expected.total},
        {ARGV("-g", "folded,0,callee,period", "--no-children"), "ns", expected.total * PERIOD},
    };
    for (size_t i = 0; i < COUNT_OF(styles); i++) {
        const char *text = command_run(
            command_join(ARGV("perf", "report", "--stdio", "--no-inline", "--input", data), styles[i].options));
        struct imported imported = read_text(text);
        cr_assert_str_eq(imported.unit, styles[i].unit, "%s", text);
        cr_assert_float_eq(imported.total / styles[i].total, 1, 0.002, "%s", text);
        cr_assert_float_eq(weight_in(imported.folded, stack) / imported.total, share, 0.002, "%s\n%s", text,
                           imported.folded);
        assert_has(imported.folded, "Worker 2;");
    }
    assert_refused(command_run(ARGV("perf", "report", "--stdio", "--input", data)), "not a folded call chain");
    assert_refused(command_run(ARGV("perf", "report", "--stdio", "--input", data, "-g", "folded,callee")),
                   "its children");
}
