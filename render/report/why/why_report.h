/* The reports of `why`: the chains in plain words, a summary of what they leave open, and both as JSON. */
#pragma once

#include "render/report/document.h"
#include "render/report/json_values.h"
#include "render/report/why/findings.h"

/* The longest `limit` causes, by victim. With a limit of 0, those that are worth reading. */
void why_write_chains(struct document *document, const struct findings *findings, size_t limit);

/* Lines on what is unknown, left out or lost, and what to do about each. The caller frees the text. */
char *why_summarize(const struct findings *findings);

/* A new object. Each of its lists has at most `limit` entries, and its totals are of all. */
json_t *why_json(const struct findings *findings, size_t limit);
