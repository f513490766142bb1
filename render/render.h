/* Writes a profile in each outside format. The same profile and options always give the same bytes. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "profile/analysis/view.h"

struct format;

/* For a Perfetto stream that is one of several in a file, each with the next stretch of one recording. */
struct trace_part {
    bool is_part;           /* Every thread's own track is kept for spans, which another part may have. */
    uint64_t flow_id_base;  /* Arrows from holds take the ids after it, at most one for each hold. */
    uint64_t lost_parts;    /* Those just before this one that are missing, */
    uint64_t lost_since_ns; /* and when the last one that is there ended. */
};

struct render_options {
    struct view_options view;
    const char *title; /* NULL for the default. */
    bool flamechart;   /* Time runs along the flamegraph, and only neighbouring samples merge. It needs a timeline. */
    bool icicle;       /* The root is at the top. */
    double min_width_percent; /* Frames narrower than this share of the whole are left out of a flamegraph. */
    struct trace_part trace;
};

#define RENDER_DEFAULT_MIN_WIDTH_PERCENT 0.01

/* These fail with a usage error that lists the known names or endings. */
MUST_CHECK struct error *format_from_name(const char *name, const struct format **format);
MUST_CHECK struct error *format_from_path(const char *path, const struct format **format);

/* NULL past the last. */
const struct format *format_at(size_t index);

const char *format_name(const struct format *format);

/* The usual ending of its files, with the dot. */
const char *format_ending(const struct format *format);

/* Whether it shows or keeps the times of samples, so that a profile meant for it should have a timeline.
 * render_profile() refuses a profile without one only if the format cannot do without. */
bool format_needs_timeline(const struct format *format);

/* Write errors are left in `stream`, for the caller to find when it flushes. */
MUST_CHECK struct error *render_profile(const struct profile *profile, const struct format *format,
                                        const struct render_options *options, FILE *stream);
