/* The writer of each format of a profile. Callers outside this folder go through render_profile(). */
#pragma once

#include "render/render.h"

/* One line for each distinct stack, "root;...;leaf COUNT", in byte order. A ";" in a name is spelled \x3b. */
format_writer folded_write;

/* With options->flamechart, the profile must have a timeline. */
format_writer flamegraph_write;

/* These three use only the view options that name frames. Their viewers have their own ways to
 * choose a thread and to look up from the leaves. The two traces need a timeline. */
format_writer speedscope_write;
format_writer chrome_trace_write;
format_writer perfetto_write;

/* Gzipped. It keeps every file and line, whatever the view's options: pprof merges them itself. */
format_writer pprof_write;
