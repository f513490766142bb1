/* The forms in which `perfspy diff` gives its result. Write errors are left in `stream`. */
#pragma once

#include "cmd/cli/settings.h"
#include "profile/analysis/diff.h"

struct diff_result {
    const struct diff *diff;
    const char *names[SIDE_COUNT]; /* Of the inputs. */
    const struct settings *settings;
};

typedef void diff_writer(const struct diff_result *result, FILE *stream);

diff_writer diff_write_text, diff_write_markdown, diff_write_json;

/* What the sums count. */
static inline const char *diff_total_unit(const struct diff *diff)
{
    return profile_string(&diff->sums[SIDE_NEW], diff->sums[SIDE_NEW].unit);
}
