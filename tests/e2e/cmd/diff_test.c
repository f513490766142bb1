#include <criterion/criterion.h>
#include <jansson.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "render/render.h"
#include "sketch/sketch.h"
#include "support/command.h"
#include "support/process.h"
#include "support/scratch.h"

#define DIFF(...) process_run(ARGV(perfspy, "diff", __VA_ARGS__))
#define assert_has(text, part) cr_assert_not_null(strstr(text, part), "expected\n%s\nin\n%s", part, text)

static const char perfspy[] = BUILD_DIR "/perfspy";

/* encode grows, lookup is renamed, legacy goes, a hostile name comes, and a speck triples. */
static void write_inputs(void)
{
    scratch_write(
        "old", "main;serve;encode.isra.0 200\nmain;serve;lookup 400\nmain;legacy 300\nmain;parse 99\nmain;speck 1\n");
    scratch_write("new",
                  "main;serve;encode 350\nmain;serve;find 400\nmain;parse 99\nmain;parse;<a|b>& 48\nmain;speck 3\n");
    cr_assert_eq(chdir(scratch_path(".")), 0);
}

TestSuite(diff, .init = write_inputs);

static void save_recording(const char *path, enum mode mode, uint32_t rate_hz, uint64_t seconds)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    profile.mode = mode;
    profile.rate_hz = rate_hz;
    profile.ns_per_weight = (double)NS_PER_S / rate_hz;
    profile.duration_ns = seconds * NS_PER_S;
    sketch_sample(&profile, "main|kernel:work", (double)(rate_hz * seconds));
    const struct format *format = NULL;
    cr_assert_null(format_from_path(path, &format));
    FILE *stream = fopen(path, "we");
    cr_assert_not_null(stream);
    cr_assert_null(render_profile(&profile, format, &(struct render_options){0}, stream));
    cr_assert_eq(fclose(stream), 0);
}

Test(diff, lists_the_greatest_changes_in_self_time_first_with_their_marks)
{
    struct outcome outcome = DIFF("old", "new", "--limit", "4");
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    assert_has(outcome.out, "old → new: 1000 → 900 samples (-10.0%)\n\n"
                            "SELF OLD  NEW  CHANGE        %   TOTAL OLD  NEW  CHANGE        %   FUNCTION\n"
                            "     300    0    -300  -100.0%         300    0    -300  -100.0%   legacy [gone]\n"
                            "     200  350    +150   +75.0%         200  350    +150   +75.0%   encode\n"
                            "       0   48     +48        -           0   48     +48        -   <a|b>& [new]\n"
                            "       1    3      +2  +200.0%           1    3      +2  +200.0%   speck\n"
                            "... 4 more; --limit shows them\n");
    assert_has(outcome.out, "perfspy check");

    const char *markdown = DIFF("old", "new", "-f", "markdown", "--ignore", "legacy").out;
    assert_has(markdown, "| &#60;a&#124;b&#62;&#38; [new] | 0 | 48 | +48 | - |");
    assert_has(markdown, "| find [renamed from lookup] | 400 | 400 | 0 | 0.0% |");
    cr_assert_null(strstr(markdown, "legacy"));
}

Test(diff, gives_every_function_in_json_and_shares_if_asked)
{
    json_t *result = json_loads(DIFF("old", "new", "--json", "--normalize").out, 0, NULL);
    const char *unit, *name, *old_name, *status;
    double total, before, after, percent;
    json_t *functions;
    cr_assert_eq(json_unpack(result, "{ss s{sf} so}", "unit", &unit, "total", "new", &total, "functions", &functions),
                 0);
    cr_assert(strcmp(unit, "samples") == 0 && total == 900 && json_array_size(functions) == 8);
    cr_assert_eq(json_unpack(json_array_get(functions, 3), "{ss ss ss s{sf sf sf}}", "name", &name, "old_name",
                             &old_name, "status", &status, "self", "old", &before, "new", &after, "change_pct",
                             &percent),
                 0);
    cr_assert_str_eq(scratch_format("%s %s %s %.1f %.1f %.1f", old_name, status, name, before, after, percent),
                     "lookup renamed find 40.0 44.4 11.1");
    json_decref(result);
}

Test(diff, brings_rates_to_time_and_points_out_unlike_lengths)
{
    save_recording("slow.perfspy", MODE_CPU, 100, 2);
    save_recording("fast.perfspy", MODE_CPU, 1000, 2);
    save_recording("long.perfspy", MODE_CPU, 100, 6);
    assert_has(DIFF("slow.perfspy", "fast.perfspy").out, "2000.0 → 2000.0 ms (0.0%)\n\nNo function changed.\n\nA diff");
    const char *table = DIFF("slow.perfspy", "long.perfspy").out;
    assert_has(table, "+200.0%   work_[k]\n");
    assert_has(table, "lasted 2.00 s and 6.00 s. Unless both are of the same work, use --normalize");
    assert_has(DIFF("slow.perfspy", "long.perfspy", "--normalize").out, "No function changed.\n\nA diff");
    assert_has(DIFF("old", "old").out, "No function changed.");
    assert_has(DIFF(scratch_write("empty", ""), "long.perfspy", "--normalize").out, "work_[k] [new]");
}

static void assert_refused(struct outcome outcome, int status, const char *cause)
{
    cr_assert(outcome.status == status && !*outcome.out, "%d: %s", outcome.status, outcome.err);
    assert_has(outcome.err, cause);
}

Test(diff, refuses_unlike_inputs_and_bad_outputs_and_destroys_nothing)
{
    save_recording("cpu.perfspy", MODE_CPU, 100, 1);
    save_recording("wall.perfspy", MODE_WALL, 100, 1);
    const char *kept = scratch_write("kept.txt", "main 1\n");
    scratch_write("bytes.json", "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
                                "\"shared\":{\"frames\":[{\"name\":\"main\"}]},\"profiles\":[{\"type\":\"sampled\","
                                "\"name\":\"heap\",\"unit\":\"bytes\",\"samples\":[[0]],\"weights\":[64]}]}");
    assert_refused(DIFF("cpu.perfspy", "wall.perfspy", "-o", kept), 1, "counts CPU time, and the new one wall-clock");
    assert_refused(DIFF("bytes.json", "cpu.perfspy"), 1, "counts bytes, and the new one time");
    assert_refused(DIFF("old", "kept.txt", "-o", kept), 2, "the same file");
    assert_refused(DIFF("old", "new", "-o", "a.png"), 2, "(.svg)");
    assert_refused(DIFF("old", "new", "-o", "-", "--json"), 2, "both need stdout");
    assert_refused(DIFF("old"), 2, "two profiles");
    cr_assert_str_eq(scratch_read(kept), "main 1\n");
}

/* By a parser that refuses XML that is not well formed. */
static const char *frame_has(const char *name, const char *path)
{
    const char *xpath = scratch_format("string(//*[@data-name='%s']/%s)", name, path);
    const char *text = command_run(ARGV("xmllint", "--nonet", "--xpath", xpath, "diff.svg"));
    return scratch_format("%.*s", (int)strcspn(text, "\n"), text);
}

static int warmth_of(const char *name)
{
    long colour = strtol(frame_has(name, "*[2]/@fill") + 1, NULL, 16);
    return (int)((colour >> 16) - (colour & 0xff));
}

Test(diff, draws_what_vanished_and_colours_only_what_itself_changed)
{
    require_program("xmllint");
    cr_assert_eq(DIFF("old", "new", "-o", "diff.svg").status, 0);
    cr_assert_str_eq(frame_has("all", "@data-width"), "1200");
    cr_assert_str_eq(frame_has("legacy", "*[2]/@width"), "24.5000%");
    cr_assert_str_eq(frame_has("legacy", "*[3]"), "[gone] legacy");
    cr_assert_str_eq(frame_has("<a|b>&", "@data-mark"), "new");
    cr_assert_str_eq(frame_has("find", "@data-old-name"), "lookup");
    cr_assert_str_empty(frame_has("lookup", "@data-depth"));
    cr_assert(warmth_of("encode") > 100 && warmth_of("legacy") < -100);
    cr_assert(abs(warmth_of("serve")) < 10 && abs(warmth_of("speck")) < 10 && abs(warmth_of("find")) < 10);

    cr_assert_eq(DIFF("old", "new", "-o", "diff.svg", "--normalize", "--reverse").status, 0);
    cr_assert_str_eq(frame_has("encode", "*[1]"),
                     "encode (total 180 samples → 350 samples, +94.4%; self 180 samples → 350 samples, +94.4%)");
    cr_assert_eq(DIFF("old", scratch_write("empty", ""), "-o", "diff.svg").status, 0);
    cr_assert_str_eq(frame_has("main", "*[2]/@width"), "98.0000%");
}
