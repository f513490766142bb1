#include <fcntl.h>
#include <jansson.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "../../render/import/imported.h"
#include "base/memory.h"
#include "cmd/check/check_outputs.h"
#include "render/snapshot/snapshot_reader.h"
#include "support/command.h"
#include "support/process.h"
#include "support/scratch.h"

#define ODD_NAME "operator|<a&b>`\"*_"

/* A check that failed, with one of everything. */
struct example {
    struct snapshot snapshot;
    struct comparison comparison;
    budget_list budgets;
    struct check_result result;
    struct check_outputs outputs;
};

static void example_init(struct example *example)
{
    static const struct change changes[] = {
        {.function = "encode",
         .finding = FINDING_SLOWER,
         .old_ms = 120,
         .new_ms = 132.2,
         .estimate = {10.2, 8.1, 12.3, 6}},
        {.function = ODD_NAME,
         .finding = FINDING_SUSPECT,
         .old_ms = 4,
         .new_ms = 5,
         .estimate = {25, -3, 50, INFINITY}},
        {.function = "parse", .old_name = "read", .finding = FINDING_UNCHANGED, .old_ms = 1, .new_ms = 1},
    };
    *example = (struct example){.comparison = {.verdict = VERDICT_FAIL,
                                               .old_runs = 10,
                                               .new_runs = 12,
                                               .tolerance_pct = 5,
                                               .old_ms = 400,
                                               .new_ms = 413,
                                               .whole = {3.25, 2, 4.5, 5.5},
                                               .machine_pct = 1.5,
                                               .detectable_pct = INFINITY}};
    cr_assert_null(import_snapshot(SOURCE_DIR "/tests/unit/render/snapshot/version-1.snap", &example->snapshot));
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        ARRAY_PUSH(&example->comparison.changes, changes[i]);
    for (int i = 0; i < 12; i++)
        ARRAY_PUSH(&example->comparison.changes, (struct change){.function = scratch_format("steady_%d", i),
                                                                 .finding = FINDING_UNCHANGED,
                                                                 .old_ms = i,
                                                                 .new_ms = i});
    ARRAY_PUSH(&example->comparison.notes, "The <machine> was slower.");
    ARRAY_PUSH(&example->budgets,
               (struct budget){"zip<=20%", BUDGET_SHARE, "zip", 20, VERDICT_FAIL, 23, "zip is over."});
    ARRAY_PUSH(&example->budgets, (struct budget){"io<=1s", BUDGET_TIME, "io", 1000, VERDICT_PASS, 9, "io is within."});
    example->result = (struct check_result){.verdict = VERDICT_FAIL,
                                            .before = &example->snapshot,
                                            .after = &example->snapshot,
                                            .comparison = &example->comparison,
                                            .budgets = &example->budgets};
}

static void example_deinit(struct example *example)
{
    snapshot_deinit(&example->snapshot);
    free(example->comparison.changes.items);
    free(example->comparison.notes.items);
    free(example->budgets.items);
}

#define EXAMPLE(name) \
    CLEANUP(example_deinit) struct example name; \
    example_init(&(name))

/* Writes the result, with -o `path` unless that is NULL, and returns what was printed. */
static const char *printed(struct example *example, const char *path)
{
    const char *capture = scratch_write("stdout", "");
    AUTO_CLOSE int saved = dup(STDOUT_FILENO);
    AUTO_CLOSE int fd = open(capture, O_WRONLY | O_CLOEXEC);
    cr_assert(saved >= 0 && fd >= 0 && dup2(fd, STDOUT_FILENO) >= 0);
    struct check_outputs outputs = example->outputs;
    outputs.paths = (text_list){.items = &path, .count = path != NULL};
    cr_assert_null(check_outputs_open(&outputs));
    cr_assert(check_outputs_write(&outputs, &example->result));
    outputs_deinit(&outputs.files);
    dup2(saved, STDOUT_FILENO);
    return scratch_read(capture);
}

static const char *written(struct example *example, const char *name)
{
    assert_has(printed(example, scratch_path(name)), example->result.verdict == VERDICT_FAIL ? "FAIL: " : ": ");
    return scratch_path(name);
}

Test(outputs, text_leads_with_the_regression_and_quiet_stops_there)
{
    EXAMPLE(example);
    const char *verdict = "FAIL: encode got 10.2% slower; 1 of 2 budgets was exceeded\n"
                          "  encode: +10.2% (95% interval +8.1% to +12.3%), from 120.0 to 132.2 ms. "
                          "These runs could show a change of 6.0%.\n"
                          "  zip is over.\n";
    const char *text = printed(&example, NULL);
    cr_assert_eq(strstr(text, verdict), text, "%s", text);
    const char *const parts[] = {"  -  suspect",     "read -> parse", "steady_11\n",   "steady_5\n  and 5 more",
                                 "Whole run: +3.2%", "general +1.5%", "io is within.", "The <machine> was slower."};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        assert_has(text, parts[i]);
    example.outputs.quiet = true;
    cr_assert_str_eq(printed(&example, NULL), verdict);
    cr_assert_str_eq(scratch_read(written(&example, "result.txt")), text);

    example.outputs.quiet = false;
    example.result.updated_path = "perf.snap";
    assert_has(printed(&example, NULL), "Updated the baseline perf.snap.");
}

static void assert_json(const char *text, const char *key, const char *expected)
{
    json_t *root = json_loads(text, 0, NULL);
    cr_assert_not_null(json_object_get(root, key), "%s in %s", key, text);
    assert_has(scratch_own(json_dumps(json_object_get(root, key), JSON_ENCODE_ANY | JSON_REAL_PRECISION(6))), expected);
    json_decref(root);
}

Test(outputs, json_has_every_figure_and_null_for_infinity)
{
    EXAMPLE(example);
    example.outputs.json = true;
    const char *text = printed(&example, NULL);
    assert_json(text, "verdict", "\"fail\"");
    assert_json(text, "regressions",
                "[{\"function\": \"encode\", \"change_pct\": 10.2, \"ci_low_pct\": 8.1, \"ci_high_pct\": 12.3, "
                "\"detectable_pct\": 6.0, \"old_ms\": 120.0, \"new_ms\": 132.2, \"finding\": \"slower\", "
                "\"old_name\": null, \"moved_from\": null, \"is_new\": false, \"is_gone\": false}]");
    assert_json(text, "changes", "\"detectable_pct\": null");
    assert_json(text, "changes", "steady_0");
    assert_json(text, "renames", "[{\"old_name\": \"read\", \"new_name\": \"parse\"}]");
    assert_json(text, "budgets", "\"limit\": 20.0, \"measured\": 23.0");
    assert_json(text, "whole", "\"change_pct\": 3.25");
    assert_json(text, "detectable_pct", "null");
    assert_json(text, "new_runs", "12");
    assert_json(text, "mode", "wall");
}

Test(outputs, markdown_keeps_names_as_text_and_can_replace_stdout)
{
    EXAMPLE(example);
    const char *text = scratch_read(written(&example, "result.md"));
    assert_has(text, "| encode | **slower** | **+10.2%** | +8.1% to +12.3% | 120.0 | 132.2 | 6.0% |\n");
    assert_has(text, "| operator&#124;&#60;a&#38;b&#62;\\`\"\\*\\_ | suspect |");
    cr_assert_null(strpbrk(text, "<>"));
    example.outputs.format_name = "markdown";
    cr_assert_str_eq(scratch_read(written(&example, "step_summary_1")), text);
    cr_assert_str_eq(printed(&example, "-"), text);
}

static void assert_xpath(const char *path, const char *xpath, const char *expected)
{
    cr_assert_str_eq(command_run(ARGV("xmllint", "--nonet", "--xpath", xpath, path)), scratch_format("%s\n", expected),
                     "%s", xpath);
}

Test(outputs, junit_fails_a_regression_and_never_passes_what_is_inconclusive)
{
    require_program("xmllint");
    EXAMPLE(example);
    const char *counts = "concat(count(//testcase), ' ', //@tests, ' ', //@failures, ' ', //@errors)";
    const char *path = written(&example, "result.xml");
    assert_xpath(path, counts, "18 18 2 1");
    assert_xpath(path, "concat(//*[failure][1]/@name, ' ', //*[failure][2]/@name)", "encode zip<=20%");
    assert_xpath(path, "string(//*[error]/@name)", ODD_NAME);

    example.comparison.changes.count = example.budgets.count = 0;
    example.result.verdict = example.comparison.verdict = VERDICT_INCONCLUSIVE;
    assert_xpath(written(&example, "result.xml"), counts, "1 1 0 1");
    example.result.verdict = example.comparison.verdict = VERDICT_PASS;
    assert_xpath(written(&example, "result.xml"), counts, "1 1 0 0");
}

Test(outputs, budgets_alone_are_written_in_every_format)
{
    EXAMPLE(example);
    assert_has(scratch_read(written(&example, "both.svg")), "Cart::total");
    example.result.before = NULL;
    example.result.comparison = NULL;
    cr_assert_str_eq(printed(&example, NULL),
                     "FAIL: 1 of 2 budgets was exceeded\n  zip is over.\n\nBudget met: io is within.\n");
    assert_json(scratch_read(written(&example, "result.json")), "regressions", "[]");
    assert_has(scratch_read(written(&example, "result.md")), "| **fail** | zip is over. |");
    assert_has(scratch_read(written(&example, "result.xml")), "tests=\"2\" failures=\"1\"");
    assert_has(scratch_read(written(&example, "result.svg")), "Cart::total");
}

static void assert_wrong_usage(struct check_outputs asked, const char *path, const char *cause)
{
    const char *paths[] = {scratch_path("a.md"), path};
    struct check_outputs outputs = asked;
    outputs.paths = (text_list){.items = paths, .count = COUNT_OF(paths)};
    struct error *error = check_outputs_open(&outputs);
    outputs_deinit(&outputs.files);
    cr_assert(error && error->is_usage, "%s", path);
    assert_has(error->message, cause);
    error_free(error);
}

Test(outputs, an_output_cannot_replace_a_snapshot_or_another_output)
{
    const char *old = scratch_write("old.txt", "kept");
    struct check_outputs outputs = {.baseline_path = scratch_path("not-yet.txt"),
                                    .operands = {.items = &old, .count = 1}};
    cr_assert_eq(symlink("old.txt", scratch_path("link.md")), 0);
    assert_wrong_usage(outputs, scratch_path("./a.md"), "are the same file");
    assert_wrong_usage(outputs, scratch_path("./not-yet.txt"), "would replace the snapshot");
    assert_wrong_usage(outputs, scratch_path("link.md"), "would replace the snapshot");
    assert_wrong_usage(outputs, scratch_path("a.html"), "does not tell its format");
    outputs.json = true;
    assert_wrong_usage(outputs, "-", "both need stdout");
    outputs.format_name = "html";
    assert_wrong_usage(outputs, scratch_path("b.md"), "'html' is not a format");
    cr_assert_str_eq(scratch_read(scratch_path("old.txt")), "kept");
}
