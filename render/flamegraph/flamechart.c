/* Lays out a flamechart: under the axis and the root, a band for each thread, in which time runs from left to right. */
#include "base/memory.h"
#include "render/flamegraph/flamegraph.h"
#include "render/timeline.h"

#define ROOT_ROW 1U /* The axis is above it. */
#define BAND_DEPTH 1U

struct chart {
    struct flamegraph *graph;
    struct timeline timeline;
    size_t *path; /* By depth: the boxes that are open. */
};

static void open_box(struct chart *chart, struct box box)
{
    chart->path[box.depth] = chart->graph->boxes.count;
    ARRAY_PUSH(&chart->graph->boxes, box);
}

/* A box that is too narrow is dropped as it closes, so a long recording needs no more memory than its picture. */
static void close_box(struct chart *chart, uint32_t depth, uint64_t at_ns)
{
    struct flamegraph *graph = chart->graph;
    struct box *box = &graph->boxes.items[chart->path[depth]], *parent = &graph->boxes.items[chart->path[depth - 1]];
    box->width = box->total = (double)at_ns - box->start;
    bool is_state = marker_is_state(box->label->marker); /* Its time stays its function's own. */
    box->self += is_state ? 0 : box->total;
    if (parent->depth == BAND_DEPTH)
        parent->total += box->total;
    else if (!is_state)
        parent->self -= box->total;
    if (100 * box->width / (double)chart->timeline.end_ns < graph->options->min_width_percent) {
        parent->is_pruned = true;
        graph->boxes.count = chart->path[depth];
    }
}

static void visit_frame(void *context, bool opens, uint32_t index, uint64_t at_ns)
{
    struct chart *chart = context;
    const struct view_node *node = &chart->timeline.view.nodes.items[index];
    if (opens)
        open_box(chart, (struct box){.label = view_node_label(&chart->timeline.view, index),
                                     .label_number = node->label + 1,
                                     .depth = node->depth + BAND_DEPTH,
                                     .start = (double)at_ns});
    else
        close_box(chart, node->depth + BAND_DEPTH, at_ns);
}

/* Lays out one thread's frames from row `top`, and returns the next free row. */
static uint32_t add_band(struct chart *chart, const struct track *track, const struct view_label *label, uint32_t top)
{
    struct flamegraph *graph = chart->graph;
    open_box(chart, (struct box){.label = label,
                                 .label_number = graph->label_count++,
                                 .depth = BAND_DEPTH,
                                 .width = (double)chart->timeline.end_ns});
    timeline_walk(&chart->timeline, track, visit_frame, NULL, chart);

    struct box *band = &graph->boxes.items[chart->path[BAND_DEPTH]], *end = graph->boxes.items + graph->boxes.count;
    graph->boxes.items[0].total += band->total;
    uint32_t max_depth = BAND_DEPTH;
    for (const struct box *box = band; box < end; box++)
        max_depth = box->depth > max_depth ? box->depth : max_depth;
    for (struct box *box = band; box < end; box++)
        box->row = top + (graph->options->icicle ? box->depth - BAND_DEPTH : max_depth - box->depth);
    return top + max_depth;
}

void flamechart_write(const struct profile *profile, const struct render_options *options, FILE *stream)
{
    struct flamegraph *graph = &(struct flamegraph){.profile = profile, .options = options, .stream = stream};
    struct chart chart = {.graph = graph};
    const struct timeline *timeline = &chart.timeline;
    timeline_init(&chart.timeline, profile, &options->view);
    chart.path = must_zalloc((timeline->view.max_depth + BAND_DEPTH + 1) * sizeof *chart.path);
    graph->label_count = (uint32_t)timeline->view.labels.count + 1;
    open_box(&chart, (struct box){.label = &flamegraph_root_label, .row = ROOT_ROW, .width = (double)timeline->end_ns});

    AUTO_FREE struct view_label *labels = must_zalloc((timeline->tracks.count + 1) * sizeof *labels);
    uint32_t row = ROOT_ROW + 1;
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        AUTO_FREE char *name = timeline_track_name(timeline, &timeline->tracks.items[i]);
        labels[i] = flamegraph_root_label;
        labels[i].text =
            interner_get(&chart.timeline.view.strings, interner_add_text(&chart.timeline.view.strings, name));
        row = add_band(&chart, &timeline->tracks.items[i], &labels[i], row + 1);
    }
    if (graph->boxes.items[0].total == 0)
        graph->boxes.count = 0;
    flamegraph_draw(graph);

    free(graph->boxes.items);
    free(chart.path);
    timeline_deinit(&chart.timeline);
}
