/* Runs `perfspy why`, and reads its JSON. Everything lasts until the test ends. */
#pragma once

#include "support/locks.h"
#include "support/recording.h"

/* why(WORKLOAD, OPTIONS...) attaches with the test's backend. The options need a --duration. */
#define why(workload, ...) why_run(perfspy_command("why", workload, __VA_ARGS__))

/* Runs a command line of `perfspy why` with --json, which must succeed. */
const json_t *why_run(const char *const *argv);

/* Fails the test unless the result has the keys, the order and the sums that docs/why.md promises. */
const json_t *why_parse(const char *text);

/* The largest cause. It fails the test if there is none. */
const json_t *first_cause(const json_t *result);

/* The last link of a cause's chain. */
const json_t *root_cause(const json_t *cause);

/* Whether a frame of the stack of a link, or of a victim, matches the glob. */
bool has_frame(const json_t *link, const char *glob);

/* The waiting whose root cause has such a frame. */
double blamed_ms(const json_t *result, const char *glob);
