/* The writer of each format of a profile. Callers outside this folder go through render_profile(). */
#pragma once

#include "render/render.h"

/* One line for each distinct stack, "root;...;leaf COUNT", in byte order. A ";" in a name is spelled \x3b. */
format_writer folded_write;

/* With options->flamechart, the profile must have a timeline. */
format_writer flamegraph_write;

/* Two profiles in one flamegraph, coloured by what changed. They are sums of identity_add_stacks(), in one unit. The
 * old weights are drawn times `old_scale`, which is 1 to compare them as they are. The notes of `after` are shown. */
void diff_flamegraph_write(const struct profile *before, const struct profile *after, double old_scale,
                           const struct render_options *options, FILE *stream);

/* These three use only the view options that name frames. Their viewers have their own ways to
 * choose a thread and to look up from the leaves. The two traces need a timeline. */
format_writer speedscope_write;
format_writer chrome_trace_write;
format_writer perfetto_write;

/* One page of HTML. It has its own ways to group and reverse, which the view's options only start it with. */
format_writer viewer_write;

/* Gzipped. It keeps every file and line, whatever the view's options: pprof merges them itself. */
format_writer pprof_write;
