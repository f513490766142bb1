/* perfspy check: compares a command with a baseline or another command, tests its budgets, and gives a verdict. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "cmd/check/budget_parse.h"
#include "cmd/check/check_outputs.h"
#include "cmd/check/runner.h"
#include "cmd/check/snapshot_facts.h"
#include "cmd/check/snapshot_output.h"
#include "cmd/cli/messages.h"
#include "cmd/cli/shell_words.h"
#include "cmd/command.h"
#include "render/snapshot/snapshot_reader.h"

enum {
    DEFAULT_MAX_RUNS = 30,
    MORE_RUNS = 5
};

struct check {
    const struct settings *settings;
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
    check_outputs_deinit(&check->outputs);
    output_file_close(check->update);
    comparison_deinit(&check->comparison);
    snapshot_deinit(&check->before);
    snapshot_deinit(&check->after);
}

static size_t count_hold_budgets(const budget_list *budgets)
{
    size_t count = 0;
    ARRAY_EACH(budget, budgets) {
        count += budget->kind == BUDGET_HOLD;
    }
    return count;
}

static struct error *check_usage_with_files(const struct check *check)
{
    const struct settings *settings = check->settings;
    const struct gate_settings *gate = &settings->gate;
    if (settings->target.command || gate->baseline_path || gate->against)
        return error_hint(error_usage("unexpected argument '%s'", settings->operands.items[0]),
                          "Give two snapshots, as in `check OLD NEW`, or put the command after --.");
    if (settings->operands.count == 1 && !check->budgets.count)
        return error_hint(error_usage("one snapshot is nothing to compare"),
                          "Give two, or use --baseline %s -- COMMAND.", settings->operands.items[0]);
    if (count_hold_budgets(&check->budgets))
        return error_hint(error_usage("a snapshot has no single holds to test a budget on"),
                          "Give the command after --.");
    return gate->update ? error_usage("--update needs --baseline FILE and a command") : NULL;
}

static struct error *check_usage(struct check *check)
{
    const struct settings *settings = check->settings;
    const struct gate_settings *gate = &settings->gate;
    ARRAY_EACH(text, &gate->budgets) {
        struct budget budget;
        TRY(budget_parse(*text, &budget));
        ARRAY_PUSH(&check->budgets, budget);
    }
    if (settings->operands.count)
        return check_usage_with_files(check);
    if (!gate->baseline_path && !gate->against && !gate->budgets.count)
        return error_hint(error_usage("nothing to check against"),
                          "Give --baseline FILE, --against 'OLD COMMAND' or --budget RULE, or two snapshots.");
    if (gate->baseline_path && gate->against)
        return error_usage("--baseline and --against exclude each other");
    if (gate->update && (!gate->baseline_path || strcmp(gate->baseline_path, "-") == 0))
        return error_usage("--update needs --baseline FILE");
    if (gate->max_runs && gate->max_runs < (gate->runs ?: DEFAULT_RUNS))
        return error_usage("--max-runs is less than --runs, which is %zu", gate->runs ?: DEFAULT_RUNS);
    TRY(runner_check_usage(settings));
    struct error *error = gate->against ? shell_words_init(&check->against, gate->against) : NULL;
    return error ? error_context(error, "--against") : NULL;
}

static struct error *read_snapshot(const char *path, struct snapshot *snapshot)
{
    snapshot_deinit(snapshot);
    return import_snapshot(path, snapshot);
}

/* A mismatch is refused before any time is spent. --update makes a baseline where there is none to compare with, but
 * does not write over a file of another kind. */
static struct error *read_baseline(struct check *check)
{
    const struct settings *settings = check->settings;
    struct error *error = read_snapshot(settings->gate.baseline_path, &check->before);
    bool is_replaceable = !error || error->code == ENOENT;
    if (!error) {
        snapshot_facts_set(&check->after, settings, settings->target.command);
        error = gate_check_comparable(&check->before, &check->after);
    }
    check->has_before = !error;
    if (!settings->gate.update || !is_replaceable)
        return error;
    error_free(error);
    return snapshot_output_open(settings->gate.baseline_path, &check->update);
}

static void compare(struct check *check, size_t looks)
{
    comparison_deinit(&check->comparison);
    struct gate_options options = {check->settings->gate.tolerance_pct, looks, check->against.words != NULL};
    gate_compare(&check->before, &check->after, &options, &check->comparison);
}

static struct error *compare_files(struct check *check)
{
    const text_list *paths = &check->settings->operands;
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

static void take_snapshot(const struct runner *runner, const struct snapshot_builder *builder, char *const *command,
                          struct snapshot *snapshot)
{
    snapshot_deinit(snapshot);
    snapshot_builder_finish(builder, snapshot);
    snapshot_facts_set(snapshot, &runner->settings, command);
}

/* The two take turns at going first, so that neither always finds the machine as the other left it. */
static struct error *add_round(const struct check *check, struct runner *runner, struct snapshot_builder *before,
                               struct snapshot_builder *after)
{
    bool is_old_first = after->run_count % 2 == 0;
    if (check->against.words && is_old_first)
        TRY(runner_add_run(runner, check->against.words, before));
    TRY(runner_add_run(runner, check->settings->target.command, after));
    return check->against.words && !is_old_first ? runner_add_run(runner, check->against.words, before) : NULL;
}

static struct error *measure(struct check *check, struct runner *runner)
{
    const struct gate_settings *gate = &check->settings->gate;
    char *const *command = check->settings->target.command;
    CLEANUP(snapshot_builder_deinit) struct snapshot_builder before, after;
    snapshot_builder_init(&before);
    snapshot_builder_init(&after);
    if (check->against.words)
        TRY(runner_warm_up(runner, check->against.words));
    TRY(runner_warm_up(runner, command));
    size_t runs = gate->runs ?: DEFAULT_RUNS, max_runs = gate->max_runs ?: gate->runs ?: DEFAULT_MAX_RUNS;
    size_t looks = 1 + (max_runs - runs + MORE_RUNS - 1) / MORE_RUNS;
    for (;; runs = MIN(runs + MORE_RUNS, max_runs)) {
        while (after.run_count < runs && !runner->is_interrupted) {
            runner_show_progress(runner, after.run_count, runs);
            TRY(add_round(check, runner, &before, &after));
        }
        runner_show_progress(runner, runs, runs);
        take_snapshot(runner, &after, command, &check->after);
        if (check->against.words)
            take_snapshot(runner, &before, check->against.words, &check->before);
        if (check->has_before)
            compare(check, looks);
        if (runs == max_runs || runner->is_interrupted || !check->comparison.wants_more_runs)
            return NULL;
    }
}

/* Holds are timed in runs of their own, as that takes the wall clock and may cost the other figures their exactness. */
static struct error *measure_holds(struct runner *runner, struct budget *budget)
{
    size_t runs = runner->settings.gate.runs ?: DEFAULT_RUNS, done = 0;
    AUTO_FREE struct longest_hold *holds = must_zalloc(runs * sizeof *holds);
    struct error *error = NULL;
    while (done < runs && !error && !runner->is_interrupted) {
        runner_show_progress(runner, done, runs);
        CLEANUP(profile_deinit) struct profile profile;
        profile_init(&profile, false);
        error = runner_record_holds(runner, runner->settings.target.command, budget, &profile);
        if (!error && !runner->is_interrupted)
            holds[done++] = budget_longest_hold(&profile);
    }
    runner_show_progress(runner, runs, runs);
    if (!error)
        budget_judge_hold(budget, holds, done, done > 0);
    for (size_t run = 0; run < done; run++)
        free(holds[run].function);
    return error;
}

static struct error *run_command(struct check *check, struct signals *signals)
{
    const struct gate_settings *gate = &check->settings->gate;
    if (gate->baseline_path)
        TRY(read_baseline(check));
    check->has_before |= gate->against != NULL;
    CLEANUP(runner_deinit) struct runner runner;
    runner_init(&runner, check->settings, signals);
    if (gate->baseline_path || gate->against || count_hold_budgets(&check->budgets) < check->budgets.count) {
        TRY(measure(check, &runner));
    } else {
        snapshot_facts_set(&check->after, &runner.settings, check->settings->target.command);
        TRY(runner_warm_up(&runner, check->settings->target.command));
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
        .options = check->settings->render,
    };
    /* A new baseline accepts what changed, but a budget stands by itself. */
    bool updates = check->update && !check->is_interrupted;
    struct error *error = updates ? snapshot_output_write(check->update, &check->after) : NULL;
    if (updates && !error)
        result.updated_path = output_file_path(check->update);
    *status = statuses[result.updated_path ? of_the_rest : result.verdict];
    if (!check_outputs_write(&check->outputs, &result))
        *status = STATUS_FAILED;
    return error;
}

static struct error *run_check(const struct settings *settings, struct signals *signals, int *status)
{
    CLEANUP(check_deinit) struct check check = {.settings = settings};
    snapshot_init(&check.before);
    snapshot_init(&check.after);
    TRY(check_usage(&check));
    check.outputs = (struct check_outputs){
        .paths = settings->output.paths,
        .format_name = settings->output.result_format,
        .json = settings->json,
        .quiet = settings->quiet,
        .baseline_path = settings->gate.baseline_path,
        .operands = settings->operands,
    };
    TRY(check_outputs_open(&check.outputs));
    TRY(settings->operands.count ? compare_files(&check) : run_command(&check, signals));
    return conclude(&check, status);
}

const struct command check_command = {
    .name = "check",
    .summary = "Fail if a function got slower, and name it",
    .synopsis = "[OPTIONS] ([--baseline FILE | --against 'OLD COMMAND'] -- COMMAND... | OLD NEW)",
    .examples = "  perfspy check --baseline perf.snap -- ./benchmark\n"
                "  perfspy check --against old/benchmark -o summary.md -o diff.svg -- new/benchmark\n"
                "  perfspy check --budget 'encode<=20%' --budget 'hold:gil<=10ms' -- python3 app.py\n"
                "  perfspy check monday.snap tuesday.snap\n",
    .groups = (const struct option_group *const[]){&check_options, &run_options, &capture_options, &view_options,
                                                   &symbol_options, &message_options, NULL},
    .max_operands = 2,
    .can_launch = true,
    .run = run_check,
};
