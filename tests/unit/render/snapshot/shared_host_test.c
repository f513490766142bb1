/* The gate on stored runs of the workloads in tests/workloads/gate. They are from a virtual machine whose cores other
 * guests share, where the same Python program took a third longer in one minute than in the next. */
#include <criterion/criterion.h>
#include <string.h>

#include "base/memory.h"
#include "profile/gate/gate.h"
#include "render/snapshot/snapshot_reader.h"

enum {
    TOLERANCE_PCT = 5
};

static void read_stored(const char *name, struct snapshot *snapshot)
{
    AUTO_FREE char *path = must_format(SOURCE_DIR "/tests/unit/render/snapshot/shared_host/%s.snap", name);
    cr_assert_null(import_snapshot(path, snapshot));
}

static void compare_stored(const char *old_name, const char *new_name, struct comparison *comparison)
{
    CLEANUP(snapshot_deinit) struct snapshot before, after;
    read_stored(old_name, &before);
    read_stored(new_name, &after);
    gate_compare(&before, &after, &(struct gate_options){.tolerance_pct = TOLERANCE_PCT}, comparison);
}

Test(shared_host, an_unchanged_program_passes_when_the_core_gets_crowded)
{
    CLEANUP(comparison_deinit) struct comparison comparison;
    compare_stored("python-quiet", "python-crowded-again", &comparison);
    cr_assert_eq(comparison.verdict, VERDICT_PASS);
}

Test(shared_host, a_fifth_more_work_fails_when_the_core_gets_quieter)
{
    CLEANUP(comparison_deinit) struct comparison comparison;
    compare_stored("python-crowded", "python-more-work", &comparison);
    cr_assert_eq(comparison.verdict, VERDICT_FAIL);
}

Test(shared_host, a_slower_function_is_named_when_neighbours_slow_the_others_too)
{
    CLEANUP(comparison_deinit) struct comparison comparison;
    compare_stored("native-baseline", "native-slower-encode", &comparison);
    cr_assert_eq(comparison.verdict, VERDICT_FAIL);
    cr_assert_str_eq(comparison.changes.items[0].function, "encode");
}
