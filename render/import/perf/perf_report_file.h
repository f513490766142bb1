/* The text of `perf report --stdio -g folded`, taken apart: a table of entries, each with its call chains below it.
 *
 *     # Children      Self  Command  Shared Object  Symbol
 *         62.07%    51.72%  app      app            [.] add
 *     51.72% _start;main;add
 *
 * Its spans point into the text. */
#pragma once

#include "render/import/readers.h"

struct report_chain {
    struct span frames; /* Root first or leaf first: the text does not say. */
    double value;       /* A percentage, a count of samples or a sum of periods. */
};

struct report_entry {
    double total_percent, self_percent;  /* They are equal unless the report has a Children column. */
    struct span command, module, symbol; /* Each may be empty. */
    size_t first_chain, chain_count;
};

/* All zeros is an empty one. */
struct report_file {
    ARRAY(struct report_entry) entries;
    ARRAY(struct report_chain) chains;
    bool has_children, has_percentages;

    /* From the heading, if there is one. perf rounds a large count of samples down, as in "12K". */
    struct span event;
    double least_samples, most_samples, period_sum;
};

/* Reads the first event's table. What is left out is noted in `profile`. */
MUST_CHECK struct error *report_file_parse(struct report_file *file, struct span text, char line_end,
                                           struct profile *profile);
void report_file_deinit(struct report_file *file);
