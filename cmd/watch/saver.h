/* Writes the files of one save of `perfspy watch`, and says so. */
#pragma once

#include "cmd/cli/messages.h"
#include "cmd/session/recording_settings.h"
#include "cmd/watch/triggers.h"

struct save_settings {
    const char *dir;
    ARRAY(const struct format *) formats;
    size_t keep;
};

/* Set the first four members and leave the rest zero. */
struct saver {
    const struct save_settings *settings;
    const struct sampling_settings *sampling;
    const struct render_options *render;
    struct message_settings messages;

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
