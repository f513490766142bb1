/* What the parts of the flamegraph writer share. Lengths are in CSS pixels, unless they say otherwise. */
#pragma once

#include "render/render.h"

#define FLAMEGRAPH_HEADER_HEIGHT 116U
#define FLAMEGRAPH_ROW_HEIGHT 18U

/* Whatever runs across the page is placed in percent, so that it fits the window without a script. */
#define FLAMEGRAPH_MARGIN_PERCENT 1

/* One frame of the picture. Its lengths are weights in a flamegraph, and nanoseconds in a flamechart. */
struct box {
    const struct view_label *label;
    uint32_t label_number; /* The same for the same label. 0 is the root's. */
    uint32_t node;         /* Its node in the view, except in a flamechart. */
    uint32_t depth;
    uint32_t row;   /* From the top. */
    bool is_pruned; /* It has a child that is too narrow to draw. */
    double start, width;
    double total; /* The width, less the idle time in a flamechart's root and bands. In a diff, the new weight. */
    double self;
};

/* What a differential flamegraph knows of one frame. The frame's box has the new weights. */
struct box_change {
    double old_total, old_self;
    double heat;          /* From -1, for the greatest fall in own time, to 1, for the greatest rise. */
    const char *old_name; /* If the function was renamed; or NULL. */
};

struct flamegraph {
    const struct profile *profile;
    const struct render_options *options;
    FILE *stream;
    ARRAY(struct box) boxes; /* Depth first, from the root; or none if there are no samples. */
    double cut_weight;       /* See view_cut_weight(). */
    uint32_t label_count, rows;
    const struct box_change *changes; /* By node, in a differential flamegraph; or NULL. */
    double old_scale;                 /* What the old weights in those were multiplied by. */

    /* What occurs among the frames that are drawn, and so needs an entry in the legend. */
    bool has_kind[FRAME_KIND_COUNT];
    bool has_origin[LANGUAGE_COUNT][ORIGIN_COUNT];
    bool has_marker[MARKER_COUNT];
    bool has_inlined;
};

extern const struct view_label flamegraph_root_label;

/* Makes a box for each node that is wide enough. */
void flamegraph_lay_out(struct flamegraph *graph, const struct view *view);

/* Draws the boxes, with everything that goes around them. */
void flamegraph_draw(struct flamegraph *graph);

/* The whole picture, with equal stacks merged whatever their times. */
void flamegraph_write_merged(const struct profile *profile, const struct render_options *options, FILE *stream);

/* The whole picture, with a band for each thread and time along it. */
void flamechart_write(const struct profile *profile, const struct render_options *options, FILE *stream);

/* The style that the label's language has for its file, or else of its marker or its kind. */
struct frame_style flamegraph_style_of(const struct view_label *label);

/* `shade` runs from 0 to 255. */
uint32_t flamegraph_colour(struct frame_style style, uint32_t shade);

/* A shade of the label's style, which its text decides. */
uint32_t flamegraph_label_colour(const struct view_label *label);

/* Blue for a heat of -1, through grey, to orange for 1. */
uint32_t flamegraph_heat_colour(double heat);

/* "10 ms → 13 ms, +30.0%" */
void flamegraph_write_change(const struct flamegraph *graph, double before, double after);

/* The title, the facts of the recording and the legend. */
void flamegraph_write_header(const struct flamegraph *graph);

/* A length as "500 samples", "12 bytes" or, in a flamechart, "1.5 ms". */
void flamegraph_write_amount(const struct flamegraph *graph, double amount);

/* The times above a flamechart. */
void flamegraph_write_axis(const struct flamegraph *graph, uint32_t top);

/* The heading of the picture, for the caller to free. */
char *flamegraph_title(const struct flamegraph *graph);

/* The profile's notes, under a heading if there are no samples. */
uint32_t flamegraph_notes_height(const struct flamegraph *graph);
void flamegraph_write_notes(const struct flamegraph *graph, uint32_t top);
