/* Splits a function's weight by the source line that was running or calling. */
#pragma once

#include "profile/analysis/stats.h"

struct hot_line {
    char *file;    /* Untrusted bytes; empty if it is not known. */
    uint32_t line; /* Or 0. */
    double self;
    double total; /* With what the line called. A sample counts once, however deep the recursion. */
};

typedef ARRAY(struct hot_line) hot_line_list;

/* The greatest total first. Empty if none of the function's frames has a line. */
hot_line_list hot_lines_find(const struct stats *stats, uint32_t function);
void hot_lines_deinit(hot_line_list *lines);
