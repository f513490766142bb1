/* Cuts a profile down to the samples, holds and events that were asked for. */
#pragma once

#include "base/error.h"
#include "profile/analysis/view.h"

struct pattern_list {
    const char *const *items;
    size_t count;
};

/* All zeros keeps everything. A sample must pass each part, and a list is matched if any of its patterns is. */
struct filter {
    uint64_t from_ns, to_ns;     /* From the profile's start, up to and not including `to_ns`; 0 for no limit. */
    struct pattern_list threads; /* Globs, for a name or a tid. */

    /* Extended regular expressions, for a function's name, a frame as `view` shows it, or a script's file below the
     * project's folder. One that has a slash or ends in an extension also sees the whole paths of files and binaries.
     */
    struct pattern_list focus, ignore;
    struct view_options view;
    bool keeps_stackless_holds; /* `focus` cannot tell whose they are, and a verdict must not rest on dropping them. */

    /* Only the times of such spans: on their own threads, or with `threads` or a lock role on all of the process's. */
    struct pattern_list spans; /* Globs. With none, any name will do for `slower_than_ns`. */
    uint64_t slower_than_ns;
    bool omits_unsampled_time; /* No frame is added for the spans' time that the profile's clock does not count. */

    enum lock_role lock_role;
    struct pattern_list locks; /* With none: a process's global locks if it has any, and otherwise every lock. */
    bool (*lock_matches)(const char *pattern, const char *name);
};

bool filter_has_spans(const struct filter *filter);
bool filter_needs_timeline(const struct filter *filter);
bool filter_keeps_all(const struct filter *filter);

/* Fails if the profile lacks what the filter goes by: times, threads, those spans or that lock. If no sample is left, a
 * note says why. A hold or a span that overlaps the time is kept whole, and a wake is kept, however late, if it ends a
 * wait that is. Tallies stay those of the whole profile. The locks' totals follow the times, and no other part of the
 * filter. Of a heap, it keeps what was allocated from `from_ns` on, as it was at `to_ns`. */
MUST_CHECK struct error *filter_apply(const struct filter *filter, struct profile *profile);

/* Goes by the filter's threads and spans alone, and leaves the samples in place. Gives, for each, whether it is of such
 * a thread and within such a span of its own; the caller frees that. Fails if no thread or span has such a name. */
MUST_CHECK struct error *filter_choose_samples(const struct filter *filter, struct profile *profile, bool **is_chosen);
