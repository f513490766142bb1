/* Runs `perfspy watch --json`, and reads what it saved. Everything lasts until the test ends. */
#pragma once

#include "support/cli.h"

#define WATCH perfspy_path(), "watch", "--json"

/* The objects that it printed, a line each, with that cause; NULL for any. The caller releases the array. */
json_t *saves_parse(const char *out, const char *cause);

/* The path of the save's file with that ending. */
const char *save_path(const json_t *save, const char *ending);

double save_number(const json_t *object, const char *key);

/* The number that a query of the save's .perfspy file gives. */
double save_query(const json_t *save, const char *expression, const char *rest);
