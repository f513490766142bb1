/* A flamegraph of two profiles at once, coloured by what changed. */
#pragma once

#include "render/render.h"

/* The profiles are sums of identity_add_stacks(), in the same unit. The old weights are drawn times `old_scale`, which
 * is 1 to compare them as they are. The notes of `after` are shown. Write errors are left in `stream`. */
void diff_flamegraph_write(const struct profile *before, const struct profile *after, double old_scale,
                           const struct render_options *options, FILE *stream);
