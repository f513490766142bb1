/* What the two trace formats share: a profile as a stream of tracks, each followed by its events in time order. */
#pragma once

#include "render/render.h"

struct trace_track {
    /* Both are positive, and no two tracks share a tid. Where the real ones will not do, they are made up. */
    int32_t pid, tid;
    const char *name;         /* Printable, like all strings here. */
    const char *process_name; /* Only in the first track of each process; otherwise NULL. */
    bool is_lock;
};

enum trace_event_kind {
    TRACE_BEGIN, /* Of a frame. Frames nest. */
    TRACE_END,
    TRACE_HOLD, /* Holds on one track never overlap or touch. */
    TRACE_WAKE, /* The instant at which the end of a hold woke this thread. */
};

/* A fact about a hold. */
struct trace_argument {
    const char *name;
    const char *text; /* Or NULL, if it is a number. */
    uint64_t number;
};

struct trace_event {
    enum trace_event_kind kind;
    const char *name;
    uint32_t name_id;     /* Equal for equal names. They count from 0 in order of first use. */
    uint64_t at_ns;       /* On the profile's clock. */
    uint64_t duration_ns; /* Of a hold; never 0. */
    uint64_t flow_id;     /* Shared by a hold and the wake that it caused; or 0. */
    const struct trace_argument *arguments;
    size_t argument_count;
};

/* What these are given lasts only for the call. An event belongs to the latest track. */
struct trace_sink {
    void (*add_track)(void *context, const struct trace_track *track);
    void (*add_event)(void *context, const struct trace_event *event);
    void *context;
};

/* The profile must have a timeline. */
void trace_stream(const struct profile *profile, const struct view_options *options, const struct trace_sink *sink);

/* The least gap between two instants of the profile that a reader who keeps them as doubles is sure to see. */
uint64_t trace_resolution_ns(const struct profile *profile);
