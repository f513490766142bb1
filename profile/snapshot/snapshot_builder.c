#include "profile/snapshot/snapshot_builder.h"

#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "profile/analysis/stats.h"
#include "profile/names/identity.h"
#include "profile/names/identity_parts.h"

/* A function that is on the stack for less of the time than this is counted in its caller. */
#define LEAST_SHARE 0.001

void snapshot_builder_init(struct snapshot_builder *builder)
{
    *builder = (struct snapshot_builder){0};
    profile_init(&builder->stacks, false);
    profile_init(&builder->own_stacks, false);
}

void snapshot_builder_deinit(struct snapshot_builder *builder)
{
    free(builder->calibrations.items);
    profile_deinit(&builder->stacks);
    profile_deinit(&builder->own_stacks);
}

static uint32_t add_own_frame(struct profile *own, const struct profile *run, uint32_t frame)
{
    const struct frame *source = profile_frame(run, frame);
    AUTO_FREE char *identity = identity_of_frame(run, source);
    AUTO_FREE char *name = label_with_line(identity, language_is_script(source->language) ? source->function_line : 0);
    return profile_add_frame(own, &(struct frame){.name = profile_add_string(own, name), .kind = FRAME_IMPORTED});
}

static void add_own_stacks(struct profile *own, const struct profile *run, double ms_per_weight)
{
    /* Each is the frame's in `own` plus one, or 0 for a runtime frame. */
    AUTO_FREE uint32_t *frames = must_zalloc(interner_count(&run->frames) * sizeof *frames);
    for (uint32_t frame = 0; frame < interner_count(&run->frames); frame++)
        if (!identity_is_runtime(run, profile_frame(run, frame)))
            frames[frame] = add_own_frame(own, run, frame) + 1;
    AUTO_FREE uint32_t *stacks = must_zalloc(run->stacks.count * sizeof *stacks);
    for (size_t stack = STACK_EMPTY + 1; stack < run->stacks.count; stack++) {
        const struct stack_node *node = &run->stacks.items[stack];
        uint32_t frame = frames[node->frame];
        stacks[stack] = frame ? profile_add_stack(own, stacks[node->caller], frame - 1) : stacks[node->caller];
    }
    uint32_t thread = profile_add_thread(own, &(struct thread){0});
    ARRAY_EACH(sample, &run->samples) {
        profile_add_sample(own, &(struct sample){.weight = sample->weight * ms_per_weight,
                                                 .thread = thread,
                                                 .stack = stacks[sample->stack]});
    }
}

void snapshot_builder_add_run(struct snapshot_builder *builder, const struct profile *run,
                              const struct calibration *calibration)
{
    /* Bytes take the place of milliseconds. They are only for budgets, and no file has them. */
    double ms_per_weight = mode_weighs_bytes(run->mode) ? 1 : run->ns_per_weight / NS_PER_MS;
    builder->run_count++;
    builder->mode = run->mode;
    builder->lock_role = run->lock_role;
    builder->rate_hz = run->rate_hz;
    for (int tally = 0; tally < TALLY_COUNT; tally++)
        builder->tallies[tally] += run->tallies[tally];
    if (calibration)
        ARRAY_PUSH(&builder->calibrations, *calibration);
    identity_add_stacks(&builder->stacks, run, ms_per_weight);
    add_own_stacks(&builder->own_stacks, run, ms_per_weight);
}

static void add_functions(struct snapshot *snapshot, const struct profile *own)
{
    /* Each frame is one function. */
    uint32_t count = interner_count(&own->frames), other = 0;
    AUTO_FREE uint32_t *keys = must_zalloc((count + 1) * sizeof *keys);
    for (uint32_t frame = 0; frame < count; frame++)
        keys[frame] = frame;
    AUTO_FREE double *totals = stats_totals_by(own, keys, count);
    double least_ms = LEAST_SHARE * profile_total_weight(own);
    /* These hold the index of a function of the snapshot plus one, or 0. */
    AUTO_FREE uint32_t *of_frame = must_zalloc((count + 1) * sizeof *of_frame);
    AUTO_FREE uint32_t *of_stack = must_zalloc(own->stacks.count * sizeof *of_stack);
    for (uint32_t frame = 0; frame < count; frame++) {
        const char *name = profile_string(own, profile_frame(own, frame)->name);
        if (totals[frame] > 0 && totals[frame] >= least_ms && strcmp(name, FRAME_NAME_UNKNOWN) != 0)
            of_frame[frame] = snapshot_add_function(snapshot, name) + 1;
    }
    for (size_t stack = STACK_EMPTY + 1; stack < own->stacks.count; stack++) {
        const struct stack_node *node = &own->stacks.items[stack];
        of_stack[stack] = of_frame[node->frame] ?: of_stack[node->caller];
    }
    ARRAY_EACH(sample, &own->samples) {
        if (!of_stack[sample->stack] && !other)
            other = snapshot_add_function(snapshot, SNAPSHOT_OTHER) + 1;
        snapshot->functions.items[(of_stack[sample->stack] ?: other) - 1].own_ms[sample->thread] += sample->weight;
    }
    snapshot_sort_functions(snapshot);
}

void snapshot_builder_finish(const struct snapshot_builder *builder, struct snapshot *snapshot)
{
    snapshot_init(snapshot);
    snapshot->mode = snapshot->stacks.mode = builder->mode;
    snapshot->lock_role = builder->lock_role;
    snapshot->rate_hz = snapshot->stacks.rate_hz = builder->rate_hz;
    snapshot->run_count = builder->run_count;
    snapshot->lost = builder->tallies[TALLY_LOST];
    snapshot->truncated = builder->tallies[TALLY_TRUNCATED];
    snapshot->guessed = builder->tallies[TALLY_GUESSED];
    if (!builder->run_count)
        return;
    if (builder->calibrations.count == builder->run_count)
        ARRAY_APPEND(&snapshot->calibrations, &builder->calibrations);
    add_functions(snapshot, &builder->own_stacks);
    identity_add_stacks(&snapshot->stacks, &builder->stacks, 1 / (double)builder->run_count);
}
