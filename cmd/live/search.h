/* Decides what a live run attaches to, and when: once, or again after each restart. Private to live.c. */
#pragma once

#include "cmd/session/recording_settings.h"
#include "sampler/target/program_name.h"

/* A search for the processes that --pgrep means. All zeros has not looked yet. */
struct live_search {
    uint64_t due_ns; /* When to look again. */
    bool has_looked;
    pid_t failed_pid;                    /* The last process that could not be attached to. */
    uint64_t retry_ns, patience_ns;      /* When to try it again, and the delay, which doubles. */
    char *complaint;                     /* Why attaching to it failed. */
    ARRAY(struct program_name) programs; /* What the targets so far ran. */
    bool is_program_sure;                /* The pattern named one of `programs`, so no other can be a restart. */
    pid_list passed_over;                /* The matches of the last look that were some other program. */
    pid_t newly_passed_over;             /* One of those that the look before did not have, or 0. */
};

void live_search_deinit(struct live_search *search);

/* Leaves `target` without pids if nothing is to be attached to yet. It fails only for what waiting cannot mend.
 * Call target_deinit() in any case. */
MUST_CHECK struct error *live_search_look(struct live_search *search, const struct target_settings *settings,
                                          struct target *target);

/* Notes what the target runs. Call it now and then, as a start script may yet exec the real program. */
void live_search_remember(struct live_search *search, const char *pattern, const struct target *target);

/* Puts off the next try at that process. Returns whether the user has yet to hear of this. */
bool live_search_fail(struct live_search *search, pid_t pid, const struct error *error);

/* Whether the process has had the time to load its libraries. */
bool live_target_has_settled(pid_t pid);

/* Has the settings track the target's locks, if it is a Python and they ask for nothing else. */
void live_target_track_locks(const struct target *target, struct recording_settings *settings);
