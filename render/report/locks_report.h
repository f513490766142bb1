/* Reports on locks: long holds, the code behind them (the culprits), and the waiting that no hold explains. */
#pragma once

#include "profile/names/frame_names.h"
#include "render/report/json_values.h"

struct document;

/* Whether it is the global lock that goes by the bare name GIL_NAME, and not a sub-interpreter's. */
bool locks_is_main_gil(const struct profile *profile, uint32_t lock);

/* What people call the lock: its name, or "GIL". Untrusted bytes. */
const char *locks_name(const struct profile *profile, uint32_t lock);

/* A line about the hold, and at most `max_frames` lines of its stack, from the innermost call. */
void locks_write_hold(struct document *document, const struct frame_names *names, const struct hold *hold,
                      const struct waiter *waiters, const struct view_options *options, size_t max_frames);

/* The table of locks, the ranking of culprits, and the waiting that has no culprit. */
void locks_write_totals(struct document *document, const struct profile *profile, const struct view_options *options);

/* Each of these gives an array. Stacks start at the root. */
json_t *locks_json(const struct profile *profile);
json_t *locks_holds_json(const struct profile *profile, const struct view_options *options);
json_t *locks_culprits_json(const struct profile *profile, const struct view_options *options);
json_t *locks_waits_json(const struct profile *profile, const struct view_options *options);
