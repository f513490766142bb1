/* Other projects' test files, which are not ours to ship. They are looked for beside the checkout. */
#include <glob.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "imported.h"
#include "support/command.h"
#include "support/process.h"
#include "support/scratch.h"

#define CORPUS SOURCE_DIR "/../shared/corpus/"

/* The totals were added up with other tools. */
static const struct expectation {
    const char *name;
    double total;
    const char *note, *error;
} expectations[] = {
    {"async-profiler-collapsed-part.txt", .total = 3279},
    {"austin.txt", .total = 291},
    {"bad-lines.txt", .total = 607, .note = "line 6:"},
    {"fractional.txt", .total = 334.618},
    {"no-fractionals.txt", .total = 333},
    {"tricky-stack.txt", .total = 3},
    {"with-space.txt", .total = 334.618},
    {"zero-fractionals.txt", .total = 333},
    {"cpp-stacks-std-function.txt", .total = 80567950},
    {"empty-line.txt", .total = 500000},
    {"go-stacks.txt", .total = 1250000},
    {"java-inline.txt", .total = 222222220},
    {"no-events.txt", .total = 0, .note = "no samples"},
    {"single-event.txt", .total = 10101010},
    {"single-line-stacks.txt", .total = 2},
    {"sourcepawn-jitdump.txt", .total = 22145531},
    {"versioned-vmlinux.txt", .total = 20834821},
    {"weird-stack-line.txt", .total = 500000, .note = "line 5:"},
    {"forks.linux-perf.txt", .total = 561561561},
    {"one-sample.linux-perf.txt", .total = 1001001},
    {"rust-mangled.linux-perf.txt", .total = 1627118592},
    {"simple-with-header.linux-perf.txt", .total = 136136136},
    {"simple-with-pid.linux-perf.txt", .total = 137},
    {"simple.linux-perf.txt", .total = 1001001},
    {"system-wide.linux-perf.txt", .total = 556556556},
    {"alternating.txt", .total = 182},
    {"recursion.txt", .total = 10},
    {"simple-crlf.txt", .total = 14},
    {"simple-utf16-be.txt", .total = 14},
    {"simple-utf16-le.txt", .total = 14},
    {"simple-with-invalids.txt", .total = 14, .note = "line 8:"},
    {"simple.txt", .total = 14},
    {"tall.txt", .total = 1},
    {"simple.speedscope.json", .total = 14},
    {"simple-no-pretty-print.speedscope.json", .total = 14},
    {"simple-sampled.speedscope.json", .total = 14},
    {"two-sampled.speedscope.json", .total = 28},
    {"incomplete-trace.json", .error = "'A' is never closed"},
    {"out-of-order-events.json", .error = "out of order"},
};

static void check_file(const char *path)
{
    const struct expectation *expected = expectations;
    while (strcmp(expected->name, path_basename(path)) != 0)
        cr_assert(++expected < expectations + COUNT_OF(expectations), "nothing is expected of %s", path);
    if (expected->error) {
        assert_has(try_file(path).error, expected->error);
        return;
    }
    struct imported imported = read_file(path);
    cr_assert_float_eq(imported.total, expected->total, 1e-6, "%s: %.15g", path, imported.total);
    if (expected->note)
        assert_has(imported.notes, expected->note);
    else
        cr_assert_str_empty(imported.notes, "%s: %s", path, imported.notes);
}

static glob_t find_files(const char *pattern)
{
    if (access(CORPUS, R_OK) != 0)
        cr_skip_test("there is no corpus at " CORPUS);
    glob_t files;
    cr_assert_eq(glob(pattern, GLOB_BRACE, NULL, &files), 0);
    return files;
}

Test(corpus, every_file_is_read_with_its_total_or_refused_with_the_cause)
{
    CLEANUP(globfree) glob_t files = find_files(CORPUS "{*/*/*.txt,*/*/*/*.json}");
    cr_assert_eq(files.gl_pathc, COUNT_OF(expectations));
    for (size_t i = 0; i < files.gl_pathc; i++)
        check_file(files.gl_pathv[i]);
}

/* The reference cuts one name short, keeps the underscore that Rust puts before an escape, and takes the loader's
 * _start for the program's. */
static const char *without_slips(const char *path)
{
    const char *edits = "s/::operator();/::operator;/; s/::_{{closure}}/::{{closure}}/g; s/_start (ld-[^)]*)/_start/";
    return command_run(ARGV("sh", "-c", "sed \"$0\" \"$1\" | LC_ALL=C sort", edits, path));
}

Test(corpus, perf_script_gives_the_reference_stacks)
{
    CLEANUP(globfree) glob_t files = find_files(CORPUS "inferno/perf-script/results/*-collapsed.txt");
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *name = path_basename(files.gl_pathv[i]);
        int length = (int)(strlen(name) - strlen("-collapsed.txt"));
        const char *ours = read_file(scratch_format(CORPUS "inferno/perf-script/%.*s.txt", length, name)).folded;
        cr_assert_str_eq(without_slips(scratch_write("ours.folded", ours)), without_slips(files.gl_pathv[i]),
                         "%s differs:\n%s", name, ours);
    }
}
