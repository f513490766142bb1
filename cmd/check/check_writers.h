/* Each form of a check's result. Write errors are left in `stream`. */
#pragma once

#include "cmd/check/check_outputs.h"

/* The verdict, the regressions and the budgets that failed. */
void check_write_verdict(const struct check_result *result, FILE *stream);

void check_write_text(const struct check_result *result, FILE *stream);
void check_write_json(const struct check_result *result, FILE *stream);
void check_write_markdown(const struct check_result *result, FILE *stream);
void check_write_junit(const struct check_result *result, FILE *stream);
