/* What the parts of the flamegraph writer share. Lengths are in CSS pixels, unless they say otherwise. */
#pragma once

#include "render/render.h"

#define FLAMEGRAPH_HEADER_HEIGHT 100U
#define FLAMEGRAPH_ROW_HEIGHT 18U

/* Whatever runs across the page is placed in percent, so that it fits the window without a script. */
#define FLAMEGRAPH_MARGIN_PERCENT 1

struct flamegraph {
    const struct profile *profile;
    const struct render_options *options;
    FILE *stream;
    struct view view;
    uint32_t rows; /* 0 if there are no samples. */

    /* Which of these the frames that are drawn include. */
    bool has_kind[FRAME_KIND_COUNT];
    bool has_marker[MARKER_COUNT];
    bool has_inlined;
};

/* Frames of one kind get a colour between two, as 0xRRGGBB, so that neighbours differ. */
struct frame_style {
    const char *name;
    uint32_t from, to;
};

const struct frame_style *flamegraph_style_of(enum frame_kind kind, enum marker marker);

/* `shade` runs from 0 to 255. */
uint32_t flamegraph_colour(const struct frame_style *style, uint32_t shade);

/* The title, the facts of the recording and the legend. */
void flamegraph_write_header(const struct flamegraph *graph);

/* For the caller to free. */
char *flamegraph_title(const struct flamegraph *graph);

/* The profile's notes, under a heading if there are no samples. */
uint32_t flamegraph_notes_height(const struct flamegraph *graph);
void flamegraph_write_notes(const struct flamegraph *graph, uint32_t top);
