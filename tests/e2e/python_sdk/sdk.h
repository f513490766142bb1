/* What the tests of the Python SDK share. */
#pragma once

#include "support/cli.h"
#include "support/python.h"

#define PROFILE "out.perfspy"

/* For a suite's .init: enters the scratch folder, and lets the workloads import the SDK and run perfspy. */
void enter_with_sdk(void);

/* The one value that the query gives on PROFILE, as text. */
const char *ask(const char *sql);
#define assert_answer(sql, expected) \
    do { \
        const char *answer = ask(sql); \
        cr_assert_str_eq(answer, expected, "%s\ngives    %s\nand not  %s", sql, answer, expected); \
    } while (0)

/* "NAME=COUNT ..." for the spans that `condition` picks, by name. */
#define COUNTS(condition) \
    "SELECT group_concat(name || '=' || n, ' ') FROM (SELECT name, count(*) n FROM span WHERE " condition \
    " GROUP BY name ORDER BY name)"
