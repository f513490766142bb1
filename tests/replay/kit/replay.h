/* Feeds a capture file to the pipeline, in the recorder's place. The result depends only on the file and on the
 * binaries beside it. Spans from the SDK and from probes do not come through a backend, and are not replayed. */
#pragma once

#include <jansson.h>

#include "profile/profile.h"

enum replay_style {
    REPLAY_TIMELINE, /* As it was recorded, with each sample's time and thread. */
    REPLAY_MERGED,   /* With neither, as for a plain flamegraph. */
    REPLAY_SEGMENTS, /* As `top` and `watch` record: cut several times a second. Ids are renumbered at each cut. */
};

struct replay {
    ARRAY(struct profile) profiles; /* One, or each segment. */
    size_t event_count;
    json_t *lines;              /* Of the file. */
    const char *printed_output; /* By the target. */
};

void replay_run(struct replay *replay, const char *path, enum replay_style style);
void replay_deinit(struct replay *replay);

/* Gives a profile the facts that the commands add, and that do not depend on the pipeline. */
void replay_describe(struct profile *profile, const json_t *options);
