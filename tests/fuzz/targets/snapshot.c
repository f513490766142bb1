/* A baseline of the CI gate, which is then compared, judged and written back. */
#include "base/memory.h"
#include "cmd/check/budget_parse.h"
#include "fuzz/targets/target.h"
#include "render/snapshot/snapshot_file.h"
#include "render/snapshot/snapshot_reader.h"

#define OLD_SAMPLE TESTS_DIR "/unit/render/snapshot/version-1.snap"
#define SAMPLE TESTS_DIR "/unit/render/snapshot/version-2.snap"

static void compare(const struct snapshot *before, const struct snapshot *after, bool is_interleaved)
{
    CLEANUP(comparison_deinit) struct comparison comparison = {0};
    if (fuzz_succeeded(gate_check_comparable(before, after)))
        gate_compare(before, after, &(struct gate_options){5, 1, is_interleaved}, &comparison);
}

static void judge_budget(const struct snapshot *snapshot, const char *text)
{
    CLEANUP(budget_list_deinit) budget_list budgets = {0};
    struct budget budget;
    if (!fuzz_succeeded(budget_parse(text, &budget)))
        return;
    if (budget.kind != BUDGET_HOLD)
        budget_judge_function(&budget, snapshot);
    ARRAY_PUSH(&budgets, budget);
}

static void require_readable_copy(const struct snapshot *snapshot)
{
    CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_new("", 0);
    FILE *stream = fopen(file.path, "we");
    snapshot_write(snapshot, stream);
    fclose(stream);
    CLEANUP(snapshot_deinit) struct snapshot copy;
    FUZZ_REQUIRE(fuzz_succeeded(import_snapshot(file.path, &copy)));
    FUZZ_REQUIRE(copy.run_count == snapshot->run_count && copy.functions.count == snapshot->functions.count);
}

static bool run(const uint8_t *data, size_t size)
{
    CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_new(data, size);
    CLEANUP(snapshot_deinit) struct snapshot snapshot;
    if (!fuzz_succeeded(import_snapshot(file.path, &snapshot)))
        return false;
    CLEANUP(snapshot_deinit) struct snapshot sample;
    FUZZ_REQUIRE(fuzz_succeeded(import_snapshot(snapshot.mode == MODE_CPU ? SAMPLE : OLD_SAMPLE, &sample)));
    compare(&sample, &snapshot, size % 2);
    compare(&snapshot, &sample, size % 2);
    judge_budget(&snapshot, "main<=20%");
    judge_budget(&snapshot, snapshot.facts.options);
    require_readable_copy(&snapshot);
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, false);
    snapshot_as_profile(&snapshot, &profile);
    fuzz_use_profile(&profile, size);
    return true;
}

static void make_seeds(fuzz_seeds *seeds)
{
    fuzz_add_file(seeds, OLD_SAMPLE);
    fuzz_add_file(seeds, SAMPLE);
}

const struct fuzz_target snapshot_target = {"snapshot", run, make_seeds};
