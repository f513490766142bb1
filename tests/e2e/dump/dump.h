/* Runs `perfspy dump`, and reads its JSON. Everything returned lasts until the test ends. */
#pragma once

#include <jansson.h>
#include <string.h>

#include "support/command.h"
#include "support/python.h"
#include "support/scratch.h"

#define assert_contains(text, part) cr_assert(strstr(text, part), "no \"%s\" in:\n%s", part, text)
#define assert_lacks(text, part) cr_assert_not(strstr(text, part), "\"%s\" in:\n%s", part, text)

/* dump_text(WORKLOAD, OPTIONS...) uses the test's backend, and fails the test unless perfspy succeeds. */
#define dump_text(workload, ...) dump_text_with(workload, RECORD_OPTIONS(__VA_ARGS__))
const char *dump_text_with(const struct workload *workload, const char *const *options);

#define dump_json(workload, ...) dump_parse(dump_text(workload, "--json" __VA_OPT__(, __VA_ARGS__)))
const json_t *dump_parse(const char *text);

/* These fail the test if there is no such thing. */
const json_t *dump_thread(const json_t *dump, const char *name);
const char *dump_string(const json_t *object, const char *key);

/* An array of strings, with ";" between them. */
const char *dump_joined(const json_t *object, const char *key);

/* How many threads have a stack that matches a pattern of support/folded.h. */
int dump_count(const json_t *dump, const char *pattern);

/* Starts py_hung.py, and returns once it hangs. `child` may be NULL. */
struct workload start_hung(const struct python *python, const char *child);
