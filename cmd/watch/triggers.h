/* Which holds and spans make `perfspy watch` save, and when that save is due. Times are those of the segments. */
#pragma once

#include "cmd/watch/save_folder.h"
#include "profile/profile.h"

/* One --on-span. */
struct span_rule {
    char *glob;
    uint64_t limit_ns;
};

struct trigger_settings {
    uint64_t on_hold_ns; /* 0 if it was not given. */
    bool has_named_locks;
    ARRAY(struct span_rule) span_rules;
    uint64_t after_ns, pause_ns;
};

struct trigger {
    enum save_cause cause; /* CAUSE_HOLD or CAUSE_SPAN */
    char *name, *thread;
    int32_t pid, tid;
    uint64_t ts_ns, duration_ns, limit_ns;
    bool is_open, is_main_gil;
};

/* Starts as all zeros but for `settings`. */
struct triggers {
    const struct trigger_settings *settings;

    /* The triggers that wait for a save, and how many of them came during --pause. */
    size_t count, paused_count;
    struct trigger worst; /* The furthest over its limit, by ratio. */
    uint64_t first_end_ns;

    uint64_t save_count;
    struct map open_holds; /* For each hold that triggered and has not ended: the number of its save, from 1. */

    uint64_t pause_end_ns;
    struct map matched_rules; /* The set of the indices of rules that a span has matched. */
    bool has_watched_a_lock;
};

bool trigger_is_hold(const struct trigger_settings *settings, const struct profile *profile, const struct hold *hold);
bool trigger_is_span(const struct trigger_settings *settings, const struct profile *profile,
                     const struct program_span *span);

/* "worker held the GIL for 31.2 ms", for the caller to free. */
char *trigger_describe(const struct trigger *trigger);

/* Returns whether there is a new worst. */
bool triggers_see(struct triggers *triggers, const struct profile *segment);

/* When --after has passed for the worst trigger. */
uint64_t triggers_complete_ns(const struct triggers *triggers);

/* When the waiting triggers are to be saved; UINT64_MAX if there are none. */
uint64_t triggers_due_ns(const struct triggers *triggers);

/* Forgets the waiting triggers, and begins a pause. */
void triggers_clear(struct triggers *triggers, uint64_t now_ns);

/* Prints a message for each option that has had nothing to look at. */
void triggers_warn_of_idle(const struct triggers *triggers);

void triggers_deinit(struct triggers *triggers);
