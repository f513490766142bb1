/* The result of `perfspy report`: a profile's hot functions, threads, spans and locks. */
#pragma once

#include "profile/analysis/stats.h"
#include "profile/analysis/view.h"
#include "render/report/document.h"
#include "render/report/json_values.h"

struct profile_report {
    const struct profile *profile;
    const struct stats *stats;
    const struct function_total *subject; /* The function whose callers and callees are wanted, or NULL. */
    struct view_options view;
    size_t limit;     /* The most rows in a table. */
    bool is_filtered; /* Some samples were left out, which the totals of locks do not reflect. */
};

void profile_report_write(struct document *document, const struct profile_report *report);
json_t *profile_report_json(const struct profile_report *report);
