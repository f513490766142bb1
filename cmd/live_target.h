/* Decides what a live run attaches to, and when: once, or again after each restart. Private to live.c. */
#pragma once

#include "cmd/target.h"

/* All zeros has not looked yet. */
struct live_search {
    uint64_t due_ns;
    bool has_looked;
    pid_t failed_pid;
    uint64_t retry_ns, patience_ns; /* For that one. */
    char *complaint;                /* Why it failed. */
};

void live_search_deinit(struct live_search *search);

/* Leaves `target` without pids if nothing is to be attached to yet. It fails only for what waiting cannot mend.
 * Call target_deinit() in any case. */
MUST_CHECK struct error *live_search_look(struct live_search *search, const struct target_settings *settings,
                                          struct target *target);

/* Puts off the next try at that process. Returns whether the user has yet to hear of this. */
bool live_search_fail(struct live_search *search, pid_t pid, const struct error *error);

/* Whether the process has had the time to load its libraries. */
bool live_target_has_settled(pid_t pid);

/* Has the settings track the target's GIL, if it has one and they ask for nothing else. */
void live_target_track_gil(const struct target *target, struct settings *settings);
