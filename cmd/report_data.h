/* What a report shows, and the two ways of printing it on stdout. */
#pragma once

#include "profile/analysis/stats.h"
#include "profile/analysis/view.h"

struct report {
    const struct profile *profile;
    const struct stats *stats;
    const struct function_total *subject; /* The one whose callers and callees are wanted, or NULL. */
    struct view_options view;
    size_t limit; /* Of the rows of functions, and of threads. */
    bool is_filtered;
};

void report_print_text(const struct report *report);
void report_print_json(const struct report *report);

/* The last line of a table that was cut at `limit` rows. */
void report_print_rest(size_t count, size_t limit);
