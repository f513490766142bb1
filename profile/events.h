/* Spans, flows and counters: what a program reports about itself, on the same clock as the samples. Names and texts are
 * ids of the profile's strings. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define COUNTER_NAME_RESIDENT "resident memory"
#define COUNTER_NAME_HEAP "live heap"
#define CATEGORY_MEMORY "memory"     /* The category of those two, which are in bytes. */
#define CATEGORY_FUNCTION "function" /* The category of a traced call's span. */
#define CATEGORY_QT_EVENT "qt_event"

#define SPAN_MAX_TASK ((1U << 29) - 1)

enum argument_kind {
    ARGUMENT_TEXT,
    ARGUMENT_INTEGER,
    ARGUMENT_REAL
};

struct argument {
    uint32_t key;
    enum argument_kind kind;
    union {
        uint32_t text;
        int64_t integer;
        double real; /* Finite. */
    };
};

/* What every event has. */
struct event_label {
    uint32_t name;                           /* Never empty. */
    uint32_t category;                       /* Or STRING_EMPTY. */
    uint32_t first_argument, argument_count; /* A range of the profile's arguments. */
};

/* A span is inside another of the same thread and task if its time is. Spans come from several sources, so nesting is
 * worked out when it is needed, and two may overlap without it. */
struct program_span {
    uint64_t ts_ns, duration_ns;
    int64_t memory_bytes; /* By how much the process's resident memory grew, if `has_memory`. */
    struct event_label label;
    uint32_t thread;
    uint32_t task : 29; /* 0, or a number for a coroutine whose spans overlap the thread's others. */
    uint32_t is_instant : 1;
    uint32_t is_open : 1; /* Its end was not seen: it lasted until it was unwound, or the program or perfspy ended. */
    uint32_t has_memory : 1;
};

enum flow_phase {
    FLOW_START,
    FLOW_STEP,
    FLOW_END
};

/* Points of one process with the same name and id are one flow, up to its end. */
struct flow_point {
    uint64_t ts_ns, id;
    struct event_label label;
    uint32_t thread;
    enum flow_phase phase;
};

/* Values of one process with the same name are one counter. */
struct counter_value {
    uint64_t ts_ns;
    double value; /* Finite. */
    struct event_label label;
    int32_t pid;
};

static inline bool counter_is_in_bytes(const char *name)
{
    return strcmp(name, COUNTER_NAME_RESIDENT) == 0 || strcmp(name, COUNTER_NAME_HEAP) == 0;
}
