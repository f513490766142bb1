/* Adds up a profile's samples: by function, by call and by thread. Weights are in the profile's unit.
 * A sample counts once towards a total, however often recursion puts the function or the call on its stack. */
#pragma once

#include "profile/profile.h"

struct function_total {
    const char *name; /* Printable, and without a line. It lasts as long as the stats. */
    uint32_t id;
    double self;  /* Where it was the leaf, running or not. */
    double total; /* Where it was on the stack. */
};

typedef ARRAY(struct function_total) function_list;

struct stats {
    const struct profile *profile;
    double total;
    function_list functions; /* Those that samples reach, by self and then by total weight, the greatest first. */

    struct interner names;
    uint32_t *function_of_frame;
    struct stats_node *nodes; /* By stack. */
};

/* The profile must not change while the stats are in use. */
void stats_init(struct stats *stats, const struct profile *profile, bool has_full_paths);
void stats_deinit(struct stats *stats);

/* For each key, the weight of the samples with a frame of that key anywhere on their stack. The caller frees it. */
double *stats_totals_by(const struct profile *profile, const uint32_t *key_of_frame, size_t key_count);

/* These give, as `total`, the weight of the stacks in which each calls or is called by the function with this id. They
 * are sorted by it. The caller frees the items. */
function_list stats_callers(const struct stats *stats, uint32_t function);
function_list stats_callees(const struct stats *stats, uint32_t function);

/* The greatest first. */
void function_list_sort_by_total(function_list *functions);

/* Whether a filter has added time that the profile's mode does not sample, such as a span's sleep in a CPU profile. */
bool stats_have_unsampled_time(const struct profile *profile);

struct thread_total {
    const struct thread *thread;
    double total;
    double running; /* The part of it that was on a CPU. */
};

typedef ARRAY(struct thread_total) thread_total_list;

/* The threads that have samples, the greatest total first. Empty if the profile does not tell threads apart. The caller
 * frees the items. */
thread_total_list stats_threads(const struct profile *profile);
