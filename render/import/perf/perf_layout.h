/* Tells from the first lines of a text whether `perf script` wrote it, and with which kinds of column. */
#pragma once

#include "base/error.h"
#include "render/import/span.h"

struct perf_layout {
    bool is_perf_script;
    bool is_timed;
    bool is_padded;         /* Its addresses are as wide as perf makes them, so its other columns are too. */
    bool has_padded_chains; /* Then a line is a frame of a call chain only if it starts with a tab. */
    bool has_headers;       /* Otherwise it has call chains alone, with blank lines between them. */
    bool has_nothing_to_show, has_unnamed_trace, has_branch_listing;
};

struct perf_layout perf_layout_find(struct span head, char line_end);

/* Fails, with the cause, for a choice of columns that cannot be read. */
MUST_CHECK struct error *perf_layout_check(const struct perf_layout *layout);
