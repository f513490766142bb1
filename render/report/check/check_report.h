/* The result of `perfspy check`, in each of its formats. Write errors are left in `stream`. */
#pragma once

#include "profile/gate/budget.h"
#include "render/render.h"

struct check_result {
    enum verdict verdict;                /* Of the comparison and the budgets together. */
    const struct snapshot *before;       /* NULL if there are only budgets. */
    const struct snapshot *after;        /* It has no runs if there are only budgets for holds. */
    const struct comparison *comparison; /* NULL where `before` is. */
    const budget_list *budgets;
    const char *updated_path;      /* The baseline, if --update has replaced it; or NULL. */
    struct render_options options; /* For a flamegraph. */
};

check_writer check_write_text, check_write_json, check_write_markdown, check_write_junit;

/* The differences, or if there was nothing to compare with, the new runs alone. */
check_writer check_write_flamegraph;

/* Only the start of the text: the verdict, the regressions and the budgets that failed. */
check_writer check_write_verdict;
