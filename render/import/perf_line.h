/* The two kinds of line that `perf script` writes. Which columns they have depends on perf's version and options. */
#pragma once

#include <stdint.h>

#include "render/import/span.h"

/* "NAME [PID/]TID [[CPU]] TIME: [PERIOD] [EVENT:] [REST]" */
struct perf_header {
    struct span name; /* The thread's. It may have spaces and digits. */
    int32_t pid, tid; /* The same, if the line has one number; 0 if it has none. */
    bool has_time, has_period;
    uint64_t ts_ns;
    double period;
    struct span event; /* Without modifiers such as ":u". May be empty. */
    struct span rest;  /* A tracepoint's arguments, or the only frame of a sample with no call graph. */
};

/* "ADDRESS [SYMBOL[+0xOFFSET]] [(MODULE)]" */
struct perf_frame {
    struct span symbol, module; /* Either may be empty. */
};

bool perf_parse_timed_header(struct span line, struct perf_header *header);

/* With no time to know it by, much else passes for a header: try this last. */
bool perf_parse_untimed_header(struct span line, struct perf_header *header);

bool perf_parse_frame(struct span line, struct perf_frame *frame);
