/* Asks the recording that a test has made. */
#pragma once

#include "support/cli.h"
#include "support/recording.h"

#define RECORDING "spans.perfspy"

/* The rows, as CSV without its heading, its quotes or its last line's end. */
const char *answer(const char *sql);

#define assert_answer(sql, expected) cr_assert_str_eq(answer(sql), expected)
