/* Functions' shares and times, added up over many profiles in bounded memory. */
#pragma once

#include "profile/profile.h"

/* Which samples count. */
enum scope {
    SCOPE_RUNNING,
    SCOPE_ALL,
    SCOPE_COUNT
};

/* In the order of the columns. Shares are fractions, and the others weights. */
enum figure {
    FIGURE_SELF_SHARE,
    FIGURE_TOTAL_SHARE,
    FIGURE_SELF,
    FIGURE_TOTAL,
    FIGURE_COUNT
};

struct function_row {
    const char *name;
    double figures[SCOPE_COUNT][FIGURE_COUNT];
};

/* All zeros is an empty one. */
struct function_table {
    struct interner names;
    ARRAY(struct function_row) rows; /* By the id of the name. */
    size_t dropped_count;            /* Of the lightest rows, when there were too many. */
};

void function_table_add_weights(struct function_table *table, const struct profile *profile, bool has_full_paths);

/* Initialises `table` with the weights of `totals` and the shares in `recent`. */
void function_table_init_with_shares(struct function_table *table, const struct function_table *totals,
                                     const struct profile *recent, bool has_full_paths);
void function_table_deinit(struct function_table *table);

/* A view of the profile with only the samples in scope. Free its `samples.items`, and nothing else. */
struct profile profile_in_scope(const struct profile *profile, enum scope scope);
