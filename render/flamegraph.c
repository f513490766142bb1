/* The picture is complete as it is written here. flamegraph.js reads the data-* attributes to make it interactive. */
#include "render/flamegraph.h"

#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "render/number.h"
#include "render/writers.h"
#include "render/xml.h"

#define IMAGE_WIDTH 1200U /* Where there is no window to fit, as in an <img>. */
#define PADDING 12U
#define GRAPH_TOP (FLAMEGRAPH_HEADER_HEIGHT + PADDING)
#define MIN_LABELLED_PERCENT 2.0

extern const char flamegraph_script[], flamegraph_style[];

static const struct view_label root_label = {.text = "all", .module = "", .file = "", .kind = FRAME_MARKER};

static double percent_of_all(const struct flamegraph *graph, double weight)
{
    return 100 * weight / graph->view.nodes.items[VIEW_ROOT].total;
}

static bool is_drawn(const struct flamegraph *graph, uint32_t node)
{
    double total = graph->view.nodes.items[node].total;
    return total > 0 && (node == VIEW_ROOT || percent_of_all(graph, total) >= graph->options->min_width_percent);
}

/* Finds how many rows there are, and what the legend has to explain. */
static void survey_frames(struct flamegraph *graph)
{
    for (uint32_t i = VIEW_ROOT; i < graph->view.nodes.count;) {
        const struct view_node *node = &graph->view.nodes.items[i];
        if (!is_drawn(graph, i)) {
            i = node->end;
            continue;
        }
        if (node->depth >= graph->rows)
            graph->rows = node->depth + 1;
        if (i != VIEW_ROOT) {
            const struct view_label *label = view_node_label(&graph->view, i);
            graph->has_kind[label->kind] |= label->marker == MARKER_OTHER;
            graph->has_marker[label->marker] = true;
            graph->has_inlined |= label->is_inlined;
        }
        i++;
    }
}

/* In a reversed graph the function that was running is at the start of a path, and not at its end. */
static double running_weight(const struct flamegraph *graph, const struct view_node *node)
{
    if (!graph->options->view.reverse)
        return node->self;
    return node->depth == graph->view.added_roots + 1 ? node->total : 0;
}

static void write_label_data(FILE *stream, const struct view_label *label)
{
    xml_write_attribute(stream, "data-name", label->text);
    xml_write_attribute(stream, "data-kind", flamegraph_style_of(label->kind, label->marker)->name);
    xml_write_attribute(stream, "data-module", label->module);
    xml_write_attribute(stream, "data-file", label->file);
    if (label->line)
        fprintf(stream, " data-line=\"%u\"", label->line);
}

static bool has_undrawn_child(const struct flamegraph *graph, uint32_t node)
{
    const struct view_node *nodes = graph->view.nodes.items;
    for (uint32_t child = node + 1; child < nodes[node].end; child = nodes[child].end) {
        if (!is_drawn(graph, child))
            return true;
    }
    return false;
}

static void write_frame_data(const struct flamegraph *graph, uint32_t index, double start)
{
    const struct view_node *node = &graph->view.nodes.items[index];
    double running = running_weight(graph, node);
    fprintf(graph->stream, " data-depth=\"%u\" data-start=\"%s\" data-total=\"%s\"", node->depth,
            number_of_weight(start).text, number_of_weight(node->total).text);
    if (running > 0)
        fprintf(graph->stream, " data-self=\"%s\"", number_of_weight(running).text);
    if (has_undrawn_child(graph, index))
        fputs(" data-pruned=\"\"", graph->stream);
}

static void write_frame_picture(const struct flamegraph *graph, const struct view_node *node,
                                const struct view_label *label, double start)
{
    FILE *stream = graph->stream;
    double scale = (100 - 2 * FLAMEGRAPH_MARGIN_PERCENT) / 100.0, percent = percent_of_all(graph, node->total);
    uint32_t row = graph->options->icicle ? node->depth : graph->rows - 1 - node->depth;
    char box[128];
    snprintf(box, sizeof box, "x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%u\"",
             FLAMEGRAPH_MARGIN_PERCENT + scale * percent_of_all(graph, start), GRAPH_TOP + row * FLAMEGRAPH_ROW_HEIGHT,
             scale * percent, FLAMEGRAPH_ROW_HEIGHT - 1);
    uint32_t shade = hash_bytes(label->text, strlen(label->text)) & 0xff;

    fputs("<title>", stream);
    xml_write_text(stream, label->text);
    fprintf(stream, " (%s samples, %.2f%%)</title><rect %s fill=\"#%06x\"/>", number_of_weight(node->total).text,
            percent, box, flamegraph_colour(flamegraph_style_of(label->kind, label->marker), shade));
    if (percent >= MIN_LABELLED_PERCENT) {
        /* A nested viewport clips the name to its frame at any width of window. */
        fprintf(stream, "<svg %s><text x=\"4\" y=\"13\">", box);
        xml_write_text(stream, label->text);
        fputs("</text></svg>", stream);
    }
}

/* Only the first frame that has a label spells it out. The others refer to it by number. */
static void write_frame(const struct flamegraph *graph, uint32_t index, double start, bool *is_spelled_out)
{
    const struct view_node *node = &graph->view.nodes.items[index];
    const struct view_label *label = index == VIEW_ROOT ? &root_label : view_node_label(&graph->view, index);
    uint32_t number = index == VIEW_ROOT ? 0 : node->label + 1;
    fprintf(graph->stream, "<g%s data-label=\"%u\"", label->is_inlined ? " class=\"inlined\"" : "", number);
    if (!is_spelled_out[number])
        write_label_data(graph->stream, label);
    is_spelled_out[number] = true;
    write_frame_data(graph, index, start);
    fputc('>', graph->stream);
    write_frame_picture(graph, node, label, start);
    fputs("</g>\n", graph->stream);
}

static void write_frames(const struct flamegraph *graph)
{
    const struct view *view = &graph->view;
    AUTO_FREE bool *is_spelled_out = must_zalloc(view->labels.count + 1);
    AUTO_FREE double *next_start = must_zalloc((view->max_depth + 2) * sizeof *next_start); /* By depth. */
    fprintf(graph->stream, "<g id=\"frames\" data-rate=\"%u\" data-margin=\"%d\" data-root=\"%s\">\n",
            graph->profile->rate_hz, FLAMEGRAPH_MARGIN_PERCENT, graph->options->icicle ? "top" : "bottom");
    for (uint32_t i = VIEW_ROOT; i < view->nodes.count;) {
        const struct view_node *node = &view->nodes.items[i];
        double start = next_start[node->depth];
        next_start[node->depth] = start + node->total;
        next_start[node->depth + 1] = start;
        if (is_drawn(graph, i))
            write_frame(graph, i++, start, is_spelled_out);
        else
            i = node->end;
    }
    fputs("</g>\n", graph->stream);
}

void flamegraph_write(const struct profile *profile, const struct render_options *options, FILE *stream)
{
    struct flamegraph graph = {.profile = profile, .options = options, .stream = stream};
    view_init(&graph.view, profile, &options->view);
    survey_frames(&graph);
    uint32_t graph_bottom = GRAPH_TOP + graph.rows * FLAMEGRAPH_ROW_HEIGHT;

    fprintf(stream,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" id=\"flamegraph\" width=\"%u\" height=\"%u\">\n<title>",
            IMAGE_WIDTH, graph_bottom + flamegraph_notes_height(&graph) + PADDING);
    AUTO_FREE char *title = flamegraph_title(&graph);
    xml_write_text(stream, title);
    fprintf(stream,
            "</title>\n<style><![CDATA[\n%s]]></style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
            flamegraph_style);
    write_frames(&graph);
    flamegraph_write_notes(&graph, graph_bottom);
    flamegraph_write_header(&graph);
    if (graph.rows)
        fprintf(stream, "<script><![CDATA[\n%s]]></script>\n", flamegraph_script);
    fputs("</svg>\n", stream);
    view_deinit(&graph.view);
}
