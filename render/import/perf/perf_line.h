/* The kinds of line that `perf script` writes. Which columns they have depends on perf's version and options, and
 * nothing names them. But their order is fixed, and a number is told from another by the width that it is padded to. */
#pragma once

#include <stdint.h>

#include "render/import/span.h"

/* "ADDRESS [SYMBOL[+0xOFFSET]] [(MODULE)]" */
struct perf_frame {
    struct span address, symbol, module; /* The last two may be empty. */
};

/* "[NAME] [[PID/]TID] [[CPU]] [MODE] [DATE] [TIME:] [PERIOD] [EVENT:] [OTHER COLUMNS] [FRAME] [OTHER COLUMNS]" */
struct perf_header {
    struct span name; /* The thread's. It may have spaces and digits. */
    int32_t pid, tid; /* They are equal if the line has only one number. */
    bool has_ids, has_time, has_period;
    uint64_t ts_ns;
    double period;
    struct span event;       /* Without modifiers such as ":u". May be empty. */
    struct perf_frame frame; /* The frame of a sample with no call chain. Its address is empty if there is none. */
};

/* `is_padded` says that the text still has perf's own spacing. */
bool perf_parse_timed_header(struct span line, bool is_padded, struct perf_header *header);

/* Without a time, many other lines look like a header, so try this last. */
bool perf_parse_untimed_header(struct span line, bool is_padded, struct perf_header *header);

/* A line of a call chain. */
bool perf_parse_frame(struct span line, struct perf_frame *frame);

/* Whether it is a line of a call chain, spaced exactly as perf does it. */
bool perf_is_padded_frame(struct span line);

/* Whether the line starts with a column that comes after the frames, such as registers or instruction bytes. */
bool perf_is_trailer(struct span line);

/* What `-F +srcline` puts below a frame: "FILE:LINE", or something else where perf knows no line. */
struct perf_source {
    struct span file; /* Or empty. */
    uint32_t line;
    bool is_inlined;
};

struct perf_source perf_parse_source(struct span text);
