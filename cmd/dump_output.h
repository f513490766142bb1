/* Spells out an inspection. */
#pragma once

#include <jansson.h>

#include "profile/analysis/view.h"
#include "sampler/inspect.h"

/* On stdout, for people: stacks start at the innermost call, and every frame says where its code is. */
void dump_print_text(const struct inspection *inspection, const struct view_options *options);

/* For scripts: stacks start at the root, and frames are named as in folded output. */
json_t *dump_json(const struct inspection *inspection, const struct view_options *options);
