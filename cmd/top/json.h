/* A board as JSON. */
#pragma once

#include <jansson.h>

#include "cmd/top/selection.h"

/* With at most `limit` functions and threads. `omitted` is how many new holds and spans the selection lacks. */
json_t *selection_json(const struct selection *selection, size_t limit, uint64_t omitted);
