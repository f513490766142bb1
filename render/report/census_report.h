/* The result of `perfspy heap`. */
#pragma once

#include "profile/census.h"
#include "render/report/document.h"
#include "render/report/json_values.h"

/* `limit` is for the rows of each table. */
void census_report_write(struct document *document, const struct census *census, size_t limit);
json_t *census_report_json(const struct census *census, size_t limit);
