/* Makes a snapshot out of the profiles of several runs. */
#pragma once

#include "profile/snapshot/snapshot.h"

/* The time that is counted in no function of the snapshot. */
#define SNAPSHOT_OTHER "[other]"

struct snapshot_builder {
    size_t run_count;
    enum mode mode;
    enum lock_role lock_role;
    uint32_t rate_hz;
    uint64_t tallies[TALLY_COUNT];
    calibration_list calibrations;
    struct profile stacks;     /* The sum of the runs, in ms. */
    struct profile own_stacks; /* The same without runtime frames, and with a thread for each run. */
};

void snapshot_builder_init(struct snapshot_builder *builder);
void snapshot_builder_deinit(struct snapshot_builder *builder);

/* `calibration` may be NULL. The snapshot has calibrations only if every run has one. */
void snapshot_builder_add_run(struct snapshot_builder *builder, const struct profile *run,
                              const struct calibration *calibration);

/* Initialises `snapshot` with all but its facts, from the runs so far. */
void snapshot_builder_finish(const struct snapshot_builder *builder, struct snapshot *snapshot);
