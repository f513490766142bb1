/* Cuts an endless recording into segments, and keeps what the pipeline remembers from growing. */
#pragma once

#include "sampler/pipeline/pipeline.h"

struct segmenter {
    uint64_t start_ns; /* When the next segment starts. Set it whenever sampling begins. */
    uint64_t previous_end_ns;
    uint64_t forgot_ns;
    size_t kept_count; /* How many ids the profile had when it was last renumbered. */
};

/* Initialises `segment`, unless no time has passed. The pipeline has had every event from before `end_ns`; if
 * `has_stopped`, none will follow for now. */
bool segmenter_cut(struct segmenter *segmenter, struct pipeline *pipeline, uint64_t end_ns, bool has_stopped,
                   struct profile *segment);
