/* The result of `perfspy diff`, in each of its formats. Write errors are left in `stream`. */
#pragma once

#include "profile/analysis/diff.h"
#include "render/render.h"

struct diff_report {
    const struct diff *diff;
    const char *names[SIDE_COUNT]; /* Of the inputs. */
    size_t limit;                  /* The most functions to list; or 0, for 20 in a table and all in JSON. */
    const struct render_options *options;
};

diff_writer diff_write_text, diff_write_markdown, diff_write_json, diff_write_flamegraph, diff_write_viewer;
