/* The picture is complete as it is written here. flamegraph.js reads the data-* attributes to make it interactive. */
#include "render/flamegraph/flamegraph.h"

#include <string.h>

#include "base/memory.h"
#include "render/flamegraph/own_weights.h"
#include "render/number.h"
#include "render/writers.h"
#include "render/xml.h"

#define IMAGE_WIDTH 1200U /* Where there is no window to fit, as in an <img>. */
#define PADDING 12U
#define GRAPH_TOP (FLAMEGRAPH_HEADER_HEIGHT + PADDING)
#define MIN_LABELLED_PERCENT 2.0
#define MIN_OUTLINED_PERCENT 0.5 /* Narrower frames come and go by chance. */

extern const char flamegraph_script[], flamegraph_style[];

const struct view_label flamegraph_root_label = {.text = "all", .module = "", .file = "", .kind = FRAME_MARKER};

static double percent_of_width(const struct flamegraph *graph, double length)
{
    return 100 * length / graph->boxes.items[0].width;
}

/* Finds how many rows there are, and what the legend has to explain. */
static void survey_boxes(struct flamegraph *graph)
{
    ARRAY_EACH(box, &graph->boxes) {
        if (box->row >= graph->rows)
            graph->rows = box->row + 1;
        if (box->depth > (graph->options->flamechart ? 1U : 0U)) {
            const struct language_traits *language = language_traits(box->label->language);
            if (language->origin_of)
                graph->has_origin[box->label->language][language->origin_of(box->label->name, box->label->file)] = true;
            else
                graph->has_kind[box->label->kind] |= box->label->marker == MARKER_OTHER;
            graph->has_marker[box->label->marker] = true;
            graph->has_inlined |= box->label->is_inlined;
        }
    }
}

static void write_label_data(FILE *stream, const struct view_label *label)
{
    xml_write_attribute(stream, "data-name", label->text);
    xml_write_attribute(stream, "data-kind", flamegraph_style_of(label).name);
    xml_write_attribute(stream, "data-module", label->module);
    xml_write_attribute(stream, "data-file", label->file);
    if (label->line)
        fprintf(stream, " data-line=\"%u\"", label->line);
}

/* In a flamechart it is a time, which weights that are not time cannot give. */
static void write_function_data(const struct flamegraph *graph, const struct own_weights *own, uint32_t frame)
{
    double scale = graph->options->flamechart ? graph->profile->ns_per_weight : 1;
    struct own_weight weight = own_weights_of(own, frame);
    if (scale > 0)
        xml_write_attribute(graph->stream, "data-function-self", number_of_weight(scale * weight.sides[SIDE_NEW]).text);
    if (graph->changes)
        xml_write_attribute(graph->stream, "data-old-function-self", number_of_weight(weight.sides[SIDE_OLD]).text);
}

static void write_box_data(FILE *stream, const struct box *box)
{
    fprintf(stream, " data-depth=\"%u\" data-start=\"%s\" data-total=\"%s\"", box->depth,
            number_of_weight(box->start).text, number_of_weight(box->total).text);
    if (box->width != box->total)
        fprintf(stream, " data-width=\"%s\"", number_of_weight(box->width).text);
    if (box->self > 0)
        fprintf(stream, " data-self=\"%s\"", number_of_weight(box->self).text);
    if (box->is_pruned)
        fputs(" data-pruned=\"\"", stream);
}

/* "new" or "gone" if only one profile has the box's stack, else "renamed" or NULL. */
static const char *mark_of(const struct flamegraph *graph, const struct box *box)
{
    if (!graph->changes || box->node == VIEW_ROOT)
        return NULL;
    const struct box_change *change = &graph->changes[box->node];
    if (change->old_total == 0 || box->total == 0)
        return box->total == 0 ? "gone" : "new";
    return change->old_name ? "renamed" : NULL;
}

static void write_change_data(const struct flamegraph *graph, const struct box *box)
{
    const struct box_change *change = &graph->changes[box->node];
    fprintf(graph->stream, " data-old-total=\"%s\" data-old-self=\"%s\"", number_of_weight(change->old_total).text,
            number_of_weight(change->old_self).text);
    xml_write_attribute(graph->stream, "data-old-name", change->old_name ?: "");
    xml_write_attribute(graph->stream, "data-mark", mark_of(graph, box) ?: "");
    if ((change->old_total == 0 || box->total == 0) && percent_of_width(graph, box->width) >= MIN_OUTLINED_PERCENT)
        fputs(" class=\"outlined\"", graph->stream);
}

static void write_box_title(const struct flamegraph *graph, const struct box *box)
{
    FILE *stream = graph->stream;
    fputs("<title>", stream);
    xml_write_text(stream, box->label->text);
    if (graph->changes) {
        fputs(" (total ", stream);
        flamegraph_write_change(graph, graph->changes[box->node].old_total, box->total);
        fputs("; self ", stream);
        flamegraph_write_change(graph, graph->changes[box->node].old_self, box->self);
    } else {
        fputs(" (", stream);
        flamegraph_write_amount(graph, box->total);
        fprintf(stream, ", %.2f%%", 100 * box->total / graph->boxes.items[0].total);
    }
    fputs(")</title>", stream);
}

static uint32_t colour_of(const struct flamegraph *graph, const struct box *box)
{
    if (graph->changes)
        return flamegraph_heat_colour(graph->changes[box->node].heat);
    return flamegraph_label_colour(box->label);
}

static void write_box_picture(const struct flamegraph *graph, const struct box *box)
{
    FILE *stream = graph->stream;
    const struct view_label *label = box->label;
    double scale = (100 - 2 * FLAMEGRAPH_MARGIN_PERCENT) / 100.0, percent = percent_of_width(graph, box->width);
    char place[128];
    snprintf(place, sizeof place, "x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%u\"",
             FLAMEGRAPH_MARGIN_PERCENT + scale * percent_of_width(graph, box->start),
             GRAPH_TOP + box->row * FLAMEGRAPH_ROW_HEIGHT, scale * percent, FLAMEGRAPH_ROW_HEIGHT - 1);

    write_box_title(graph, box);
    fprintf(stream, "<rect %s fill=\"#%06x\"/>", place, colour_of(graph, box));
    if (percent >= MIN_LABELLED_PERCENT) {
        /* A nested viewport clips the name to its frame at any width of window. */
        fprintf(stream, "<svg %s><text x=\"4\" y=\"13\">", place);
        const char *mark = mark_of(graph, box);
        bool is_renamed = mark && strcmp(mark, "renamed") == 0; /* That matters less than the name, so it goes last. */
        if (mark && !is_renamed)
            fprintf(stream, "[%s] ", mark);
        xml_write_text(stream, label->text);
        if (is_renamed)
            fputs(" [renamed]", stream);
        fputs("</text></svg>", stream);
    }
}

static void write_boxes(const struct flamegraph *graph)
{
    const struct profile *profile = graph->profile;
    FILE *stream = graph->stream;
    bool is_chart = graph->options->flamechart;
    fprintf(stream, "<g id=\"frames\" data-ns-per-weight=\"%s\" data-margin=\"%d\" data-root=\"%s\"",
            number_of_weight(is_chart ? 1 : profile->ns_per_weight).text, FLAMEGRAPH_MARGIN_PERCENT,
            graph->options->icicle ? "top" : "bottom");
    xml_write_attribute(stream, "data-unit", is_chart ? "ns" : profile_unit(profile));
    fputs(">\n", stream);

    CLEANUP(own_weights_deinit) struct own_weights own;
    own_weights_init(&own, profile, graph->changes);
    /* Only the first frame that has a label spells it out. The others refer to it by number. */
    AUTO_FREE bool *is_spelled_out = must_zalloc(graph->label_count);
    ARRAY_EACH(box, &graph->boxes) {
        fprintf(stream, "<g%s data-label=\"%u\"", box->label->is_inlined ? " class=\"inlined\"" : "",
                box->label_number);
        if (!is_spelled_out[box->label_number])
            write_label_data(stream, box->label);
        if (!is_spelled_out[box->label_number] && box->label->frame)
            write_function_data(graph, &own, box->label->frame - 1);
        is_spelled_out[box->label_number] = true;
        write_box_data(stream, box);
        if (graph->changes)
            write_change_data(graph, box);
        fputc('>', stream);
        write_box_picture(graph, box);
        fputs("</g>\n", stream);
    }
    fputs("</g>\n", stream);
}

void flamegraph_draw(struct flamegraph *graph)
{
    FILE *stream = graph->stream;
    survey_boxes(graph);
    uint32_t graph_bottom = GRAPH_TOP + graph->rows * FLAMEGRAPH_ROW_HEIGHT;
    fprintf(stream,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" id=\"flamegraph\" width=\"%u\" height=\"%u\">\n<title>",
            IMAGE_WIDTH, graph_bottom + flamegraph_notes_height(graph) + PADDING);
    AUTO_FREE char *title = flamegraph_title(graph);
    xml_write_text(stream, title);
    fprintf(stream,
            "</title>\n<style><![CDATA[\n%s]]></style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
            flamegraph_style);
    write_boxes(graph);
    if (graph->rows && graph->options->flamechart)
        flamegraph_write_axis(graph, GRAPH_TOP);
    flamegraph_write_notes(graph, graph_bottom);
    flamegraph_write_header(graph);
    if (graph->rows)
        fprintf(stream, "<script><![CDATA[\n%s]]></script>\n", flamegraph_script);
    fputs("</svg>\n", stream);
}

/* As in `report`, the time in a state is the own time of the function that was in it. In a reversed graph that function
 * is at the start of a path, and not at its end. */
static double self_weight(const struct flamegraph *graph, const struct view *view, uint32_t index)
{
    const struct view_node *nodes = view->nodes.items, *node = &nodes[index];
    if (node->depth <= view->added_roots || marker_is_state(view_node_label(view, index)->marker))
        return 0;
    if (graph->options->view.reverse) {
        bool is_first = node->depth == view->added_roots + 1;
        return is_first || marker_is_state(view_node_label(view, node->parent)->marker) ? node->total : 0;
    }
    double self = node->self;
    for (uint32_t child = index + 1; child < node->end; child = nodes[child].end)
        self += marker_is_state(view_node_label(view, child)->marker) ? nodes[child].total : 0;
    return self;
}

void flamegraph_lay_out(struct flamegraph *graph, const struct view *view)
{
    AUTO_FREE double *next_start = must_zalloc((view->max_depth + 2) * sizeof *next_start); /* By depth. */
    AUTO_FREE size_t *path = must_zalloc((view->max_depth + 1) * sizeof *path);             /* Boxes, by depth. */
    double all = view->nodes.items[VIEW_ROOT].total;
    uint32_t max_depth = 0;
    for (uint32_t i = VIEW_ROOT; i < view->nodes.count && all > 0;) {
        const struct view_node *node = &view->nodes.items[i];
        double start = next_start[node->depth];
        next_start[node->depth] = start + node->total;
        next_start[node->depth + 1] = start;
        if (i != VIEW_ROOT && (node->total == 0 || 100 * node->total / all < graph->options->min_width_percent)) {
            graph->boxes.items[path[node->depth - 1]].is_pruned = true;
            i = node->end;
            continue;
        }
        path[node->depth] = graph->boxes.count;
        ARRAY_PUSH(&graph->boxes,
                   (struct box){.label = i == VIEW_ROOT ? &flamegraph_root_label : view_node_label(view, i),
                                .label_number = i == VIEW_ROOT ? 0 : node->label + 1,
                                .node = i,
                                .depth = node->depth,
                                .start = start,
                                .width = node->total,
                                .total = node->total,
                                .self = self_weight(graph, view, i)});
        max_depth = node->depth > max_depth ? node->depth : max_depth;
        i++;
    }
    ARRAY_EACH(box, &graph->boxes) {
        box->row = graph->options->icicle ? box->depth : max_depth - box->depth;
    }
    graph->label_count = (uint32_t)view->labels.count + 1;
    graph->cut_weight = view->cut_weight;
}

void flamegraph_write_merged(const struct profile *profile, const struct render_options *options, FILE *stream)
{
    struct flamegraph graph = {.profile = profile, .options = options, .stream = stream};
    CLEANUP(view_deinit) struct view view;
    view_init(&view, profile, &options->view);
    flamegraph_lay_out(&graph, &view);
    flamegraph_draw(&graph);
    free(graph.boxes.items);
}

struct error *flamegraph_write(const struct profile *profile, const struct render_options *options, FILE *stream)
{
    (options->flamechart ? flamechart_write : flamegraph_write_merged)(profile, options, stream);
    return NULL;
}
