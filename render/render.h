/* The registry of output formats, for profiles and for the results of `diff` and `check`. The same result and options
 * always give the same bytes. Write errors are left in the stream, for the caller to find when it flushes. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "profile/analysis/view.h"

struct check_result;
struct diff_report;

/* For a Perfetto file that is written in parts, each with the next stretch of one recording. */
struct trace_part {
    bool is_part;           /* Each thread's own track is kept for spans, even if only another part has any. */
    uint64_t flow_id_base;  /* Arrows take the ids after this one, at most one for each hold or wake. */
    uint64_t lost_parts;    /* How many parts are missing just before this one. */
    uint64_t lost_since_ns; /* When the last part before those ended. */
};

struct render_options {
    struct view_options view;
    const char *title; /* NULL for the default. */
    bool flamechart;   /* Time runs along the flamegraph, and only neighbouring samples merge. It needs a timeline. */
    bool icicle;       /* The root is at the top. */
    double min_width_percent;  /* Frames narrower than this share of the whole are left out of a flamegraph. */
    const char *source_folder; /* Where the viewer's hot lines get their text; or NULL. */
    bool is_live;              /* The viewer is the page of `watch --listen`, and asks that for news. */
    struct trace_part trace;
};

#define RENDER_DEFAULT_MIN_WIDTH_PERCENT 0.01

typedef struct error *format_writer(const struct profile *profile, const struct render_options *options, FILE *stream);
typedef struct error *diff_writer(const struct diff_report *report, FILE *stream);
typedef void check_writer(const struct check_result *result, FILE *stream);

enum result_kind {
    RESULT_PROFILE,
    RESULT_DIFF,
    RESULT_CHECK
};

enum timeline_use {
    TIMELINE_UNUSED,
    TIMELINE_PREFERRED, /* It shows or keeps the times of samples, if the profile has them. */
    TIMELINE_REQUIRED
};

#define FORMAT_MAX_SPELLINGS 2

struct format {
    const char *names[FORMAT_MAX_SPELLINGS];   /* For --format, the usual one first. */
    const char *endings[FORMAT_MAX_SPELLINGS]; /* For -o, with the dot, the usual one first. */

    /* NULL for a kind of result that it cannot show. */
    format_writer *write_profile;
    diff_writer *write_diff;
    check_writer *write_check;

    enum timeline_use timeline;
    bool shows_events;      /* It has holds and spans, and not samples alone. */
    bool spells_out_stacks; /* It lists every frame of every stack. See view_cut_weight(). */
    bool is_database;       /* It keeps the whole profile, and can be saved while the recording goes on. */
};

/* These look among the formats that can show that kind of result, and return NULL if there is no such format. */
const struct format *format_find(enum result_kind kind, const char *name);
const struct format *format_find_by_path(enum result_kind kind, const char *path);

/* By `name`, or if that is NULL by `path`. Stdout and devices (`is_direct`) have no ending, and get lines of text. */
const struct format *format_choose(enum result_kind kind, const char *name, const char *path, bool is_direct);

/* Such as "text (.txt), json (.json) or markdown (.md)", where "or" is the `conjunction`. The caller frees it. */
char *format_list(enum result_kind kind, const char *conjunction);

/* For a profile. These fail with a usage error that lists the known names or endings. */
MUST_CHECK struct error *format_from_name(const char *name, const struct format **format);
MUST_CHECK struct error *format_from_path(const char *path, const struct format **format);

/* Each format of a profile in turn, and then NULL. */
const struct format *format_at(size_t index);

static inline const char *format_name(const struct format *format)
{
    return format->names[0];
}

static inline const char *format_ending(const struct format *format)
{
    return format->endings[0];
}

/* Whether a profile that is meant for it should be given a timeline. */
static inline bool format_needs_timeline(const struct format *format)
{
    return format->timeline != TIMELINE_UNUSED;
}

/* Fails if the profile has no timeline, and the format or the options cannot do without one. */
MUST_CHECK struct error *render_profile(const struct profile *profile, const struct format *format,
                                        const struct render_options *options, FILE *stream);
