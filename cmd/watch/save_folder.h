/* The folder that `perfspy watch` saves into: making it, naming saves, and removing the oldest. */
#pragma once

#include <stdint.h>

#include "base/array.h"
#include "base/output/output_file.h"

enum save_cause {
    CAUSE_SIGNAL,
    CAUSE_HOLD,
    CAUSE_SPAN,
    CAUSE_EVERY,
    CAUSE_EXIT, /* The target exited. */
    CAUSE_END,  /* perfspy is ending. */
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

struct saved_file {
    char *stem, *name;
};

typedef ARRAY(struct saved_file) saved_file_list;

/* The files that this run has written and may remove, oldest first. No name could prove that: another `watch` may
 * share the folder. All zeros is none. */
struct save_history {
    saved_file_list files[CAUSE_COUNT];
};

void save_history_add(struct save_history *history, enum save_cause cause, const char *stem, const char *path);
void save_history_deinit(struct save_history *history);

/* Removes all but the newest `keep` saves of one cause, so that a frequent cause cannot push out a rare one. */
MUST_CHECK struct error *save_folder_prune(const struct save_folder *folder, struct save_history *history,
                                           enum save_cause cause, size_t keep);
