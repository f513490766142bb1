/* The result of `perfspy report`: a profile's hot functions, threads, waiting, spans and locks. */
#pragma once

#include "profile/analysis/stats.h"
#include "profile/analysis/view.h"
#include "render/report/document.h"
#include "render/report/json_values.h"
#include "render/source_text.h"

struct profile_report {
    const struct profile *profile;
    const struct stats *stats;
    const struct function_total *subject; /* The function whose callers, callees and lines are wanted, or NULL. */
    const struct source_text *source;     /* For those lines. */
    struct view_options view;
    size_t limit;     /* The most rows in a table. */
    bool is_filtered; /* Some samples were left out, which the totals of locks do not reflect. */
};

void profile_report_write(struct document *document, const struct profile_report *report);
json_t *profile_report_json(const struct profile_report *report);

/* What the profile's weights measure, such as "CPU time"; or NULL, if it does not say. */
const char *profile_report_quantity(const struct profile *profile);
