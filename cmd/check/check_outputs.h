/* How `perfspy check` gives its result: on stdout, and in the files that -o asks for. */
#pragma once

#include "base/output/output_file.h"
#include "cmd/cli/settings.h"
#include "profile/gate/budget.h"

struct check_result {
    enum verdict verdict;                /* Of the comparison and the budgets together. */
    const struct snapshot *before;       /* NULL if there are only budgets. */
    const struct snapshot *after;        /* It has no runs if there are only budgets for holds. */
    const struct comparison *comparison; /* NULL where `before` is. */
    const budget_list *budgets;
    const char *updated_path; /* The baseline, if --update has replaced it; or NULL. */
};

struct check_output {
    struct output_file *file;
    const struct check_format *format;
};

/* All zeros is an empty set. */
struct check_outputs {
    ARRAY(struct check_output) list;
};

/* Finds each one's format, and checks that it can be written. Call check_outputs_deinit() even if this fails. */
MUST_CHECK struct error *check_outputs_open(struct check_outputs *outputs, const struct settings *settings);
void check_outputs_deinit(struct check_outputs *outputs);

/* Prints the result, as JSON if the settings say so, and writes all the files that it can. Prints each failure, and
 * returns whether there was none. */
bool check_outputs_write(const struct check_outputs *outputs, const struct check_result *result,
                         const struct settings *settings);
