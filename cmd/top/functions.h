/* Functions' shares and times, added up over many profiles in bounded memory. */
#pragma once

#include "profile/profile.h"

/* Which samples count. */
enum sample_scope {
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
    const char *name, *file; /* Set only in a function_table. */
    double figures[SCOPE_COUNT][FIGURE_COUNT];
};

/* Totals are kept by frame, as a label changes when another function of the same name turns up. All zeros is empty. */
struct function_totals {
    struct profile seen;             /* Only frames, each with a stack. */
    ARRAY(struct function_row) rows; /* By frame. */
    size_t dropped_count;            /* How many light rows were dropped, when there were too many. */
};

/* Frames in `seen` may get other ids. */
void function_totals_add(struct function_totals *totals, const struct profile *profile);

/* The id that a frame of `profile` has in `seen`, where functions of one name in any earlier profile are told apart. */
uint32_t function_totals_add_frame(struct function_totals *totals, const struct profile *profile, struct frame frame);
void function_totals_deinit(struct function_totals *totals);

/* All zeros is an empty one. */
struct function_table {
    struct interner texts;
    ARRAY(struct function_row) rows;
    size_t dropped_count;
};

/* With the weights of `totals` and the shares in `recent`. */
void function_table_init(struct function_table *table, const struct function_totals *totals,
                         const struct profile *recent, bool has_full_paths);
void function_table_deinit(struct function_table *table);

/* A view of the profile with only the samples in scope. Free its `samples.items`, and nothing else. */
struct profile profile_in_scope(const struct profile *profile, enum sample_scope scope);
