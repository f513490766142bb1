/* The writer of each format. Callers outside this folder go through render_profile(). */
#pragma once

#include "render/render.h"

typedef void format_writer(const struct profile *profile, const struct render_options *options, FILE *stream);

/* One line for each distinct stack, "root;...;leaf COUNT", in byte order. A ";" in a name is spelled \x3b. */
format_writer folded_write;

/* One evented profile for each thread, all on one time axis. Of the view's options only by_line applies:
 * speedscope has its own ways to choose a thread and to look up from the leaves. */
format_writer speedscope_write;

format_writer flamegraph_write;
