/* The folder that `perfspy watch` saves into: making it, naming saves, and removing the oldest. */
#pragma once

#include <stdint.h>

#include "base/output_file.h"

enum save_cause {
    CAUSE_SIGNAL,
    CAUSE_HOLD,
    CAUSE_SPAN,
    CAUSE_EVERY,
    CAUSE_EXIT, /* The target's. */
    CAUSE_END,  /* Ours. */
    CAUSE_COUNT
};

/* As file names and JSON spell it. */
const char *save_cause_name(enum save_cause cause);

/* What the files of one save are called, less their endings. Such names sort by `wall_ms`. The caller frees it. */
char *save_stem(uint64_t wall_ms, const char *program, enum save_cause cause);

/* It is held open, so that what was checked is what is written to. */
struct save_folder {
    const char *path;
    int fd;
    bool is_new;
};

/* Makes what is missing of the path, for its owner's eyes only; under sudo that is the caller. Follows no symbolic link
 * that another user made. Call save_folder_close() even if this fails. */
MUST_CHECK struct error *save_folder_open(struct save_folder *folder, const char *path);
void save_folder_close(struct save_folder *folder);

/* Fails unless a file can be written there. Leaves nothing behind. */
MUST_CHECK struct error *save_folder_check(const struct save_folder *folder);

/* The file appears whole, and replaces nothing. The caller frees `path`. */
MUST_CHECK struct error *save_folder_write(const struct save_folder *folder, const char *stem, const char *ending,
                                           output_writer *writer, void *context, char **path);

/* Leaves the save called `latest_stem` and the newest others, `keep` in all. Touches only regular files that are named
 * as a save's would be. */
MUST_CHECK struct error *save_folder_prune(const struct save_folder *folder, size_t keep, const char *latest_stem);
