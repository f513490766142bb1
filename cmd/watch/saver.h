/* Writes the files of one save of `perfspy watch`, and says so. */
#pragma once

#include <jansson.h>

#include "cmd/watch/triggers.h"

/* Starts as all zeros but for `options`. */
struct saver {
    const struct watch_options *options;
    uint64_t last_wall_ms;
    size_t failure_count;
    struct save_history history;
    struct map told_notes; /* By hash. */
};

struct save {
    enum save_cause cause;
    const char *program;
    struct profile *profile;         /* It is used up if there are triggers. */
    const struct triggers *triggers; /* Or NULL. */
};

/* Makes the folder, and tries writing to it. */
MUST_CHECK struct error *saver_prepare(const struct saver *saver);

/* Prints what fails. Returns whether any file was written. */
bool saver_save(struct saver *saver, const struct save *save);

void saver_deinit(struct saver *saver);
