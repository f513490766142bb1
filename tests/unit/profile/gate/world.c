#include "world.h"

#include <criterion/criterion.h>
#include <math.h>

#include "base/hash.h"
#include "profile/snapshot/snapshot_builder.h"
#include "sketch/sketch.h"

#define LOOP_MS 4
#define LOOP_NOISE 0.02
#define UNSEEN_NOISE 0.05 /* What a sibling thread does to the program and not to the loops. */

enum {
    RATE_HZ = 10000
};

void world_deinit(struct world *world)
{
    comparison_deinit(&world->comparison);
    snapshot_deinit(&world->before);
    snapshot_deinit(&world->after);
}

static double normal(struct world *world)
{
    return sqrt(-2 * log(random_between(&world->random, 1e-12, 1))) * cos(random_between(&world->random, 0, 2 * M_PI));
}

static struct calibration simulate_loops(struct world *world, double pace, bool is_crowded)
{
    struct calibration calibration = {0};
    for (int loop = 0; loop < CALIBRATION_AFTER_COUNT; loop++)
        calibration.ms[loop] = LOOP_MS * pace * exp(LOOP_NOISE * normal(world));
    calibration.ms[CALIBRATION_PARALLEL] *= is_crowded ? 1.25 : 1;
    return calibration;
}

static void simulate_run(struct world *world, const struct part *program, enum side side,
                         struct snapshot_builder *builder)
{
    CLEANUP(profile_deinit) struct profile run;
    sketch_init(&run);
    run.mode = world->mode;
    run.rate_hz = RATE_HZ;
    run.ns_per_weight = 1e9 / RATE_HZ;
    bool is_new = side == SIDE_NEW;
    double pace = (is_new ? world->new_pace ?: 1 : 1) * exp(world->run_noise * normal(world));
    double work = is_new ? world->new_work ?: 1 : 1, lost_share = is_new ? world->new_lost_share : 0;
    double crowded_share = world->crowded_shares[side];
    bool is_crowded = crowded_share > 0 && random_between(&world->random, 0, 1) < crowded_share;
    double sibling = world->sibling_slope > 0 ? random_between(&world->random, 0, world->most_sibling[side]) : 0;
    if (world->sibling_slope > 0)
        work *= exp(world->sibling_slope * sibling + UNSEEN_NOISE * normal(world));
    for (const struct part *part = program; part->frames; part++) {
        double crowding = is_crowded ? 1.1 + 0.1 * (double)(part - program) : 1;
        if (part == program && builder->run_count < world->outlier_runs[side])
            crowding *= 2;
        double due = part->ms * work * pace * crowding * RATE_HZ / 1000, samples = due * (1 - lost_share);
        run.tallies[TALLY_LOST] += (uint64_t)(due - samples);
        sketch_sample(&run, part->frames, fmax(0, round(samples + sqrt(samples) * normal(world))));
    }
    struct calibration calibration = simulate_loops(world, pace, is_crowded);
    if (world->sibling_slope > 0) {
        calibration.ms[CALIBRATION_CHAIN_DURING] = LOOP_MS * pace;
        calibration.ms[CALIBRATION_MIXED_DURING] = LOOP_MS * pace * exp(sibling);
    }
    snapshot_builder_add_run(builder, &run, !is_new && world->lacks_calibrations ? NULL : &calibration);
}

static void simulate(struct world *world, const struct part *program, enum side side, struct snapshot *snapshot)
{
    CLEANUP(snapshot_builder_deinit) struct snapshot_builder builder;
    snapshot_builder_init(&builder);
    size_t runs = side == SIDE_OLD && world->old_runs ? world->old_runs : world->runs ?: 10;
    while (builder.run_count < runs)
        simulate_run(world, program, side, &builder);
    snapshot_builder_finish(&builder, snapshot);
    const char *cpu = side == SIDE_NEW && world->new_cpu ? world->new_cpu : "one";
    snapshot->facts = (struct snapshot_facts){must_strdup("shop"), must_strdup(""),  must_strdup(""),
                                              must_strdup("ebpf"), must_strdup(cpu), must_strdup("Linux")};
}

enum verdict judge(struct world *world, const struct part *before, const struct part *after)
{
    world_deinit(world);
    simulate(world, before, SIDE_OLD, &world->before);
    simulate(world, after, SIDE_NEW, &world->after);
    gate_compare(&world->before, &world->after, &(struct gate_options){5, world->looks, world->is_interleaved},
                 &world->comparison);
    return world->comparison.verdict;
}

int count_verdicts(struct world *world, const struct part *before, const struct part *after, enum verdict verdict)
{
    int count = 0;
    for (int trial = 0; trial < TRIALS; trial++)
        count += judge(world, before, after) == verdict;
    return count;
}

const struct change *change_of(const struct world *world, const char *function)
{
    ARRAY_EACH(change, &world->comparison.changes) {
        if (strcmp(change->function, function) == 0)
            return change;
    }
    cr_assert_fail("no change of %s", function);
    return NULL;
}

bool blames_only(const struct world *world, const char *function)
{
    bool is_right = world->comparison.verdict == VERDICT_FAIL;
    ARRAY_EACH(change, &world->comparison.changes) {
        is_right &= (change->finding == FINDING_SLOWER) == (strcmp(change->function, function) == 0);
    }
    return is_right;
}

bool has_note(const struct world *world, const char *part)
{
    ARRAY_EACH(note, &world->comparison.notes) {
        if (strstr(*note, part))
            return true;
    }
    return false;
}
