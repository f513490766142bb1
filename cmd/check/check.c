/* perfspy check: compares a command with a baseline or another command, tests its budgets, and gives a verdict. */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "cmd/check/baseline.h"
#include "cmd/check/budget_parse.h"
#include "cmd/check/check_outputs.h"
#include "cmd/check/runner.h"
#include "cmd/cli/messages.h"
#include "cmd/cli/shell_words.h"
#include "cmd/command.h"
#include "render/snapshot/snapshot_reader.h"

enum {
    DEFAULT_MAX_RUNS = 30,
    MORE_RUNS = 5
};

struct check_settings {
    struct run_settings run;
    const char *baseline_path, *against; /* Or NULL. */
    double tolerance_pct;
    text_list budgets;
    size_t max_runs; /* 0 if it was not given. */
    bool update;
    text_list paths;
    const char *format_name; /* NULL to go by each path's ending. */
};

struct check {
    text_list operands;
    char *const *command;
    const struct check_settings *settings;
    budget_list budgets;
    struct shell_words against;
    struct check_outputs outputs;
    struct output_file *update; /* The baseline, or NULL. */
    struct snapshot before, after;
    bool has_before;
    struct comparison comparison;
    bool is_interrupted;
};

static void check_deinit(struct check *check)
{
    budget_list_deinit(&check->budgets);
    shell_words_deinit(&check->against);
    outputs_deinit(&check->outputs.files);
    output_file_close(check->update);
    comparison_deinit(&check->comparison);
    snapshot_deinit(&check->before);
    snapshot_deinit(&check->after);
}

static size_t count_hold_budgets(const budget_list *budgets)
{
    return ARRAY_SUM(size_t, budget, budgets, budget->kind == BUDGET_HOLD);
}

static struct error *check_usage_with_files(const struct check *check)
{
    const struct check_settings *settings = check->settings;
    if (check->command || settings->baseline_path || settings->against)
        return error_hint(error_usage("unexpected argument '%s'", check->operands.items[0]),
                          "Give two snapshots, as in `check OLD NEW`, or put the command after --.");
    if (check->operands.count == 1 && !check->budgets.count)
        return error_hint(error_usage("one snapshot is nothing to compare"),
                          "Give two, or use --baseline %s -- COMMAND.", check->operands.items[0]);
    if (runner_has_filters(&settings->run))
        return error_hint(
            error_usage("--focus, --ignore and --span need the stacks of each run, which a snapshot lacks"),
            "Give them to `perfspy snapshot`, or put the command after --.");
    if (count_hold_budgets(&check->budgets))
        return error_hint(error_usage("a snapshot has no single holds to test a budget on"),
                          "Give the command after --.");
    return settings->update ? error_usage("--update needs --baseline FILE and a command") : NULL;
}

static struct error *check_usage(struct check *check)
{
    const struct check_settings *settings = check->settings;
    ARRAY_EACH(text, &settings->budgets) {
        struct budget budget;
        TRY(budget_parse(*text, &budget));
        ARRAY_PUSH(&check->budgets, budget);
        bool is_of_heap = mode_is_of_heap(recording_mode(&settings->run.recording)) && !check->operands.count;
        if (budget.kind != BUDGET_SHARE && (budget.kind == BUDGET_BYTES) != is_of_heap)
            return error_hint(
                error_usage("--budget '%s' is a %s", *text,
                            is_of_heap ? "time, and --mode counts bytes" : "size, and time is being measured"),
                "A size needs a command, and --mode heap, heap-peak or heap-allocated.");
    }
    if (check->operands.count)
        return check_usage_with_files(check);
    if (!settings->baseline_path && !settings->against && !settings->budgets.count)
        return error_hint(error_usage("nothing to check against"),
                          "Give --baseline FILE, --against 'OLD COMMAND' or --budget RULE, or two snapshots.");
    if (settings->baseline_path && settings->against)
        return error_usage("--baseline and --against exclude each other");
    if (settings->update && (!settings->baseline_path || strcmp(settings->baseline_path, "-") == 0))
        return error_usage("--update needs --baseline FILE");
    if (settings->max_runs && settings->max_runs < runner_planned_runs(&settings->run))
        return error_usage("--max-runs is less than --runs, which is %zu", runner_planned_runs(&settings->run));
    TRY(runner_check_usage(&settings->run, !settings->baseline_path && !settings->against));
    struct error *error = settings->against ? shell_words_init(&check->against, settings->against) : NULL;
    return error ? error_context(error, "--against") : NULL;
}

static struct error *read_snapshot(const char *path, struct snapshot *snapshot)
{
    snapshot_deinit(snapshot);
    return import_snapshot(path, snapshot);
}

/* A baseline that cannot be compared is refused before anything is run. --update creates a missing baseline and
 * replaces one that cannot be compared, but does not write over a file that is no snapshot. */
static struct error *read_baseline(struct check *check)
{
    const struct check_settings *settings = check->settings;
    struct error *error = read_snapshot(settings->baseline_path, &check->before);
    bool is_replaceable = !error || error->code == ENOENT;
    if (!error) {
        snapshot_facts_set(&check->after, &settings->run, check->command);
        error = gate_check_comparable(&check->before, &check->after);
    }
    check->has_before = !error;
    if (!settings->update || !is_replaceable)
        return error;
    error_free(error);
    return snapshot_output_open(settings->baseline_path, &check->update);
}

static void compare(struct check *check, size_t looks)
{
    comparison_deinit(&check->comparison);
    struct gate_options options = {check->settings->tolerance_pct, looks, check->against.words != NULL};
    gate_compare(&check->before, &check->after, &options, &check->comparison);
}

static struct error *compare_files(struct check *check)
{
    const text_list *paths = &check->operands;
    check->has_before = paths->count == 2;
    if (check->has_before)
        TRY(read_snapshot(paths->items[0], &check->before));
    TRY(read_snapshot(paths->items[paths->count - 1], &check->after));
    if (check->has_before) {
        TRY(gate_check_comparable(&check->before, &check->after));
        compare(check, 1);
    }
    return NULL;
}

static struct error *take_snapshot(const struct runner *runner, const struct snapshot_builder *builder,
                                   char *const *command, struct snapshot *snapshot)
{
    snapshot_deinit(snapshot);
    snapshot_builder_finish(builder, snapshot);
    snapshot_facts_set(snapshot, &runner->settings, command);
    return runner_check_filtered(runner, command, builder);
}

/* The old and the new command alternate in going first, so that neither always runs on what the other left behind. */
static struct error *add_round(const struct check *check, struct runner *runner, struct snapshot_builder *before,
                               struct snapshot_builder *after)
{
    bool is_old_first = after->run_count % 2 == 0;
    if (check->against.words && is_old_first)
        TRY(runner_add_run(runner, check->against.words, before));
    TRY(runner_add_run(runner, check->command, after));
    return check->against.words && !is_old_first ? runner_add_run(runner, check->against.words, before) : NULL;
}

static struct error *measure(struct check *check, struct runner *runner)
{
    const struct check_settings *settings = check->settings;
    char *const *command = check->command;
    CLEANUP(snapshot_builder_deinit) struct snapshot_builder before, after;
    snapshot_builder_init(&before);
    snapshot_builder_init(&after);
    if (check->against.words)
        TRY(runner_warm_up(runner, check->against.words));
    TRY(runner_warm_up(runner, command));
    size_t runs = runner_planned_runs(&settings->run);
    size_t max_runs = settings->max_runs ?: (settings->run.runs ?: DEFAULT_MAX_RUNS);
    size_t looks = 1 + (max_runs - runs + MORE_RUNS - 1) / MORE_RUNS;
    for (;; runs = MIN(runs + MORE_RUNS, max_runs)) {
        while (after.run_count < runs && !runner->is_interrupted) {
            runner_show_progress(runner, after.run_count, runs);
            TRY(add_round(check, runner, &before, &after));
        }
        runner_show_progress(runner, runs, runs);
        TRY(take_snapshot(runner, &after, command, &check->after));
        if (check->against.words)
            TRY(take_snapshot(runner, &before, check->against.words, &check->before));
        if (check->has_before)
            compare(check, looks);
        if (runs == max_runs || runner->is_interrupted || !check->comparison.wants_more_runs)
            return NULL;
    }
}

/* Holds are timed in separate runs, as that needs wall-clock sampling, which could disturb the other figures. */
static struct error *measure_holds(struct runner *runner, struct budget *budget)
{
    size_t runs = runner_planned_runs(&runner->settings), done = 0;
    AUTO_FREE struct longest_hold *holds = must_zalloc(runs * sizeof *holds);
    struct error *error = NULL;
    bool was_seen = false;
    while (done < runs && !runner->is_interrupted) {
        runner_show_progress(runner, done, runs);
        CLEANUP(profile_deinit) struct profile profile;
        error = runner_record_holds(runner, runner->settings.recording.target.command, budget, &profile);
        if (error || runner->is_interrupted)
            break;
        holds[done++] = budget_longest_hold(&profile);
        /* Any Python may yet start an event loop, so that name is no error where none has run. */
        was_seen |= strcmp(budget->name, LOOP_NAME) != 0 || profile.locks.count > LOCK_NONE + 1;
    }
    runner_show_progress(runner, runs, runs);
    if (!error)
        budget_judge_hold(budget, holds, done, was_seen);
    for (size_t run = 0; run < done; run++)
        free(holds[run].function);
    return error;
}

static struct error *run_command(struct check *check, struct signals *signals)
{
    const struct check_settings *settings = check->settings;
    if (settings->baseline_path)
        TRY(read_baseline(check));
    check->has_before |= settings->against != NULL;
    CLEANUP(runner_deinit) struct runner runner;
    runner_init(&runner, &settings->run, signals);
    /* Runs that time holds sample only the holders, so they cannot tell whether the filters match anything. */
    if (settings->baseline_path || settings->against || count_hold_budgets(&check->budgets) < check->budgets.count ||
        runner_has_filters(&settings->run)) {
        TRY(measure(check, &runner));
    } else {
        snapshot_facts_set(&check->after, &runner.settings, check->command);
        TRY(runner_warm_up(&runner, check->command));
    }
    ARRAY_EACH(budget, &check->budgets) {
        if (budget->kind == BUDGET_HOLD)
            TRY(measure_holds(&runner, budget));
    }
    check->is_interrupted = runner.is_interrupted;
    if (check->is_interrupted)
        message_print("interrupted: the verdict is that of the runs so far, and cannot be a pass");
    return NULL;
}

static struct error *conclude(struct check *check, int *status)
{
    static const int statuses[] = {
        [VERDICT_PASS] = STATUS_OK, [VERDICT_INCONCLUSIVE] = STATUS_INCONCLUSIVE, [VERDICT_FAIL] = STATUS_REGRESSION};
    enum verdict of_the_rest = check->is_interrupted ? VERDICT_INCONCLUSIVE : VERDICT_PASS;
    ARRAY_EACH(budget, &check->budgets) {
        if (budget->kind != BUDGET_HOLD)
            budget_judge_function(budget, &check->after);
        of_the_rest = MAX(of_the_rest, budget->verdict);
    }
    struct check_result result = {
        .verdict = MAX(of_the_rest, check->comparison.verdict),
        .before = check->has_before ? &check->comparison.sides[SIDE_OLD] : NULL,
        .after = check->has_before ? &check->comparison.sides[SIDE_NEW] : &check->after,
        .comparison = check->has_before ? &check->comparison : NULL,
        .budgets = &check->budgets,
        .options = check->settings->run.render,
    };
    /* Updating the baseline accepts a regression, but not an exceeded budget. */
    bool updates = check->update && !check->is_interrupted;
    struct error *error = updates ? snapshot_output_write(check->update, &check->after) : NULL;
    if (updates && !error)
        result.updated_path = output_file_path(check->update);
    *status = statuses[result.updated_path ? of_the_rest : result.verdict];
    if (!check_outputs_write(&check->outputs, &result))
        *status = STATUS_FAILED;
    return error;
}

static struct error *run_check(struct invocation *call)
{
    struct check_settings *settings = call->settings;
    settings->run.recording.target.command = call->command;
    CLEANUP(check_deinit)
    struct check check = {.operands = call->operands, .command = call->command, .settings = settings};
    snapshot_init(&check.before);
    snapshot_init(&check.after);
    TRY(check_usage(&check));
    check.outputs = (struct check_outputs){
        .paths = settings->paths,
        .format_name = settings->format_name,
        .json = settings->run.messages.json,
        .quiet = settings->run.messages.quiet,
        .baseline_path = settings->baseline_path,
        .operands = call->operands,
    };
    TRY(check_outputs_open(&check.outputs));
    TRY(call->operands.count ? compare_files(&check) : run_command(&check, call->signals));
    return conclude(&check, &call->status);
}

static struct error *store_tolerance(const char *value, void *field)
{
    const char *rest = option_parse_decimal(value, field);
    if (!rest || (*rest && strcmp(rest, "%") != 0) || !isfinite(*(double *)field))
        return error_usage("expected a percentage such as 5 or 2.5%%, not '%s'", value);
    return NULL;
}

#define SETTINGS struct check_settings
static const struct option_spec command_options[] = {
    {.heading = "Check"},
    {"baseline", 0, "compare with this snapshot", VALUE("FILE", store_one_path, baseline_path)},
    {"against", 0, "compare with this command, in turns", VALUE("COMMAND", store_text, against)},
    {"tolerance", 0, "by how much a function may grow (default: 5%)", VALUE("PERCENT", store_tolerance, tolerance_pct),
     .initial = "5"},
    {"budget", 0, "'encode<=20%', 'encode<=1s' or 'hold:gil<=10ms'; repeatable", VALUE("RULE", store_in_list, budgets)},
    {"max-runs", 0, "go on to this many while in doubt (default: 30, or --runs)", VALUE("N", store_runs, max_runs)},
    {"update", 0, "make these runs the new baseline", FLAG(update)},
    {OUTPUT_OPTION(".md, .xml (JUnit), .svg, .json or .txt; repeatable", paths)},
    {"format", 'f', "markdown, junit, flamegraph, json or text, whatever the ending",
     VALUE("NAME", store_text, format_name)},
    {INCLUDE(run_options, run)},
    {0},
};

const struct command check_command = {
    .name = "check",
    .summary = "Fail if a function got slower, and name it",
    .synopsis = "[OPTIONS] ([--baseline FILE | --against 'OLD COMMAND'] -- COMMAND... | OLD NEW)",
    .examples = "  perfspy check --baseline perf.snap -- ./benchmark\n"
                "  perfspy check --against old/benchmark -o summary.md -o diff.svg -- new/benchmark\n"
                "  perfspy check --budget 'encode<=20%' --budget 'hold:gil<=10ms' -- python3 app.py\n"
                "  perfspy check monday.snap tuesday.snap\n",
    .options = command_options,
    .settings_size = sizeof(struct check_settings),
    .max_operands = 2,
    .can_launch = true,
    .run = run_check,
};
