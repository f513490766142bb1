/* Functions of one name in several files, in made-up runs. */
#include <criterion/criterion.h>

#include "profile/snapshot/snapshot_names.h"
#include "world.h"

/* The frames of sketch_stack() all have one file, but an imported one has its place in its name. */
#define AT(root, name, file) "imported:main (" root "/main.c:1)|imported:" name " (" root "/" file ":5)"
#define REST(root) \
    {AT(root, "parse", "parse.c"), 100}, {AT(root, "lookup", "lookup.c"), 120}, \
    { \
        AT(root, "order", "order.c"), 80 \
    }
#define SHOP(root, users_ms, orders_ms) \
    PROGRAM({AT(root, "index", "users/views.c"), users_ms}, {AT(root, "index", "orders/views.c"), orders_ms}, \
            REST(root))

Test(namesakes, one_is_blamed_though_the_other_got_faster_and_the_checkout_moved)
{
    for (int is_interleaved = 0; is_interleaved < 2; is_interleaved++) {
        WORLD(world, .is_interleaved = is_interleaved);
        cr_assert_eq(judge(&world, SHOP("/ci/old", 40, 200), SHOP("/home/new", 40, 200)), VERDICT_PASS);
        cr_assert_null(change_of(&world, "index (users/views.c)")->old_name);
        judge(&world, SHOP("/ci/old", 40, 200), SHOP("/home/new", 60, 180));
        cr_assert(blames_only(&world, "index (users/views.c)"));
    }
}

Test(namesakes, a_function_is_itself_whether_or_not_its_namesake_was_sampled)
{
    WORLD(world);
    const struct part *alone = PROGRAM({AT("/ci/old", "index", "users/views.c"), 40}, REST("/ci/old"));
    judge(&world, alone, SHOP("/home/new", 60, 1));
    const struct change *change = change_of(&world, "index (users/views.c)");
    cr_assert(change->finding == FINDING_SLOWER && !change->is_new && !change->old_name);
    cr_assert_float_eq(change->old_ms, 40, 4);
}

/* As version 1 of the file has them. */
static void merge_namesakes(struct snapshot *snapshot)
{
    struct snapshot empty, copies[SIDE_COUNT];
    snapshot_init(&empty);
    empty.facts = snapshot->facts;
    empty.has_short_names = true;
    snapshot_label_pair(&empty, snapshot, copies);
    empty.facts = (struct snapshot_facts){0};
    snapshot_deinit(&empty);
    snapshot_deinit(&copies[SIDE_OLD]);
    snapshot_deinit(snapshot);
    *snapshot = copies[SIDE_NEW];
    snapshot->has_short_names = true;
}

static enum verdict judge_against_version_1(struct world *world, const struct part *after)
{
    judge(world, SHOP("/ci/old", 40, 200), after);
    merge_namesakes(&world->before);
    cr_assert_float_eq(snapshot_find(&world->before, "index")->own_ms[0], 240, 50);
    comparison_deinit(&world->comparison);
    gate_compare(&world->before, &world->after, &(struct gate_options){.tolerance_pct = 5}, &world->comparison);
    return world->comparison.verdict;
}

Test(namesakes, they_are_compared_as_their_sum_with_a_snapshot_that_merged_them)
{
    WORLD(world);
    cr_assert_eq(judge_against_version_1(&world, SHOP("/home/new", 40, 200)), VERDICT_PASS);
    cr_assert(has_note(&world, "version 1"));
    judge_against_version_1(&world, SHOP("/home/new", 90, 200));
    cr_assert(blames_only(&world, "index"));
}
