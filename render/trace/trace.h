/* What the two trace formats share: a profile as a stream of tracks, each followed by its events in time order. */
#pragma once

#include "profile/events.h"
#include "render/render.h"

enum trace_track_kind {
    TRACK_STACKS,      /* The sampled frames of a thread that has no spans. */
    TRACK_SPANS,       /* A thread's spans, under its real ids. */
    TRACK_SIDE_STACKS, /* The sampled frames of a thread that also has spans. */
    TRACK_LANE,        /* Spans of a thread's tasks, and those that overlap its others. */
    TRACK_PROCESS,     /* A lock's holds, or a mark for what the trace lacks. */
    TRACK_COUNTER,
};

struct trace_track {
    enum trace_track_kind kind;
    /* Both are positive, and no two tracks of slices in a process share a tid. Where the real ones will not do, they
     * are made up. */
    int32_t pid, tid;
    const char *name;         /* Printable, like all strings here. */
    const char *process_name; /* Only in the first track of each process; otherwise NULL. */
    uint32_t lane;            /* Tells apart tracks that are otherwise alike. */
    int32_t real_tid;         /* The id of the thread that the track belongs to, or 0. */
    const char *thread_name;  /* That thread's name, or NULL. */
    bool counts_bytes;
};

enum trace_event_kind {
    TRACE_BEGIN, /* Of a frame. Frames nest. */
    TRACE_END,
    TRACE_HOLD,  /* Holds on one track never overlap or touch. */
    TRACE_WAKE,  /* The instant at which the end of a hold, or another thread, woke this thread. */
    TRACE_WAKER, /* The instant at which this thread woke another. */
    TRACE_SPAN,  /* Spans on one track nest, and an outer one comes first. */
    TRACE_INSTANT,
    TRACE_VALUE, /* Of a counter. */
};

enum trace_argument_kind {
    TRACE_TEXT,
    TRACE_UNSIGNED,
    TRACE_INTEGER,
    TRACE_REAL,
    TRACE_TRUE
};

struct trace_argument {
    const char *name;
    enum trace_argument_kind kind;
    union {
        const char *text;
        uint64_t number;
        int64_t integer;
        double real;
    };
};

/* A point of one of the program's flows. */
struct trace_flow {
    const char *name, *category; /* The category is that of the flow's first point, by which viewers match the rest. */
    uint64_t at_ns;
    uint64_t id;        /* The program's own, unless another process uses it under the same name. */
    uint64_t global_id; /* From the process, the name and the id, with the top bit set. */
    enum flow_phase phase;
    const struct trace_argument *arguments;
    size_t argument_count;
};

struct trace_event {
    enum trace_event_kind kind;
    const char *name;
    uint32_t name_id;     /* Equal for equal names. They count from 0 in order of first use. */
    const char *category; /* NULL for frames, holds and the wakes by holds, and otherwise perhaps empty. */
    uint64_t at_ns;       /* On the profile's clock. */
    uint64_t duration_ns; /* For a span or a hold. A hold's is never 0. */
    uint64_t flow_id;     /* Shared by a hold or a waker and the wake that it caused; or 0. */
    double value;
    const struct trace_argument *arguments;
    size_t argument_count;
    const struct trace_flow *flows; /* Those that are bound to this span, in time order. */
    size_t flow_count;
};

/* A format's writer. The arguments last only for the call. An event belongs to the latest track. */
struct trace_sink {
    void (*add_track)(void *context, const struct trace_track *track);
    void (*add_event)(void *context, const struct trace_event *event);
    void *context;
};

/* The profile must have a timeline. */
void trace_stream(const struct profile *profile, const struct render_options *options, const struct trace_sink *sink);

/* The smallest gap between two times of the profile that survives in a viewer which stores times as doubles. */
uint64_t trace_resolution_ns(const struct profile *profile);
