/* The words and figures that every form of a check's result shares. Text is printable, and the caller frees it. */
#pragma once

#include "render/report/check/check_report.h"

struct figure {
    char text[48];
};

/* Each is "-" for a number that is not finite. */
struct figure figure_of_ms(double ms);
struct figure figure_of_pct(double pct);
struct figure figure_of_change(double pct);
struct figure figure_of_interval(const struct estimate *estimate);

/* "PASS", "INCONCLUSIVE" or "FAIL" */
const char *check_verdict_label(enum verdict verdict);

/* "slower", "suspect", "moved", "faster" or "unchanged" */
const char *check_finding_name(enum finding finding);

size_t check_count_findings(const struct comparison *comparison, enum finding finding);

/* What follows the verdict, such as "encode got 10.2% slower". */
char *check_headline(const struct check_result *result);

/* The function's name and what became of it, as in "old -> new" and "helper (new, with its caller)". */
char *check_change_label(const struct change *change);

/* Each of these is a sentence or two. */
char *check_describe_change(const struct change *change);
char *check_describe_whole(const struct comparison *comparison);
char *check_describe_method(const struct check_result *result);
