/* Both profiles go into one tree, as two threads. A frame's own width is the greater of its two self weights, so that
 * nothing that either profile has is out of sight. */
#include <math.h>

#include "base/memory.h"
#include "profile/analysis/overlay.h"
#include "render/flamegraph/flamegraph.h"
#include "render/writers.h"

/* The strongest colour takes at least this change, as a share of the whole, so that noise alone stays pale. */
#define MIN_FULL_HEAT_SHARE 0.02

/* A function that changed by less than this share of itself is paler: a large one drifts by much from run to run. */
#define FULL_HEAT_GROWTH 0.15

struct weights {
    double self[SIDE_COUNT], total[SIDE_COUNT];
};

struct tree {
    struct overlay overlay;
    struct view view;
    struct weights *weights; /* By node. */
};

/* Gives each node its weights on both sides, and leaves the view with the widths to draw. */
static void weigh_nodes(struct tree *tree, bool reverse)
{
    struct view *view = &tree->view;
    struct view_node *nodes = view->nodes.items;
    struct weights *weights = tree->weights = must_zalloc(view->nodes.count * sizeof *weights);
    for (size_t i = 0; i < tree->overlay.profile.samples.count; i++) {
        const struct sample *sample = &tree->overlay.profile.samples.items[i];
        weights[view->sample_nodes[i]].self[sample->thread] += sample->weight;
    }
    for (size_t i = 0; i < view->nodes.count; i++)
        nodes[i].total = fmax(weights[i].self[SIDE_OLD], weights[i].self[SIDE_NEW]);
    for (size_t i = view->nodes.count - 1; i != VIEW_ROOT; i--) {
        nodes[nodes[i].parent].total += nodes[i].total;
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            weights[i].total[side] += weights[i].self[side];
            weights[nodes[i].parent].total[side] += weights[i].total[side];
            /* Reversed, the function that was running is at the start of a path. */
            if (reverse)
                weights[i].self[side] = nodes[i].depth == 1 ? weights[i].total[side] : 0;
        }
    }
}

/* The relative change from the old weight to the new, from -1 to 1. */
static double growth_of(const double *weights)
{
    double greater = fmax(weights[SIDE_OLD], weights[SIDE_NEW]);
    return greater > 0 ? (weights[SIDE_NEW] - weights[SIDE_OLD]) / greater : 0;
}

static double weighty_change(const double *weights)
{
    return (weights[SIDE_NEW] - weights[SIDE_OLD]) * fmin(1, fabs(growth_of(weights)) / FULL_HEAT_GROWTH);
}

/* A function with many callers may have changed much in total and little in each frame. A frame that changed in the
 * same direction as its function gets the function's colour. */
static double heat_of(const double *frame, const double *function)
{
    double own = weighty_change(frame);
    if (growth_of(frame) * growth_of(function) <= 0)
        return own;
    double shared = weighty_change(function) * fmin(1, growth_of(frame) / growth_of(function));
    return fabs(shared) > fabs(own) ? shared : own;
}

static void set_heats(const struct tree *tree, bool reverse, struct box_change *changes)
{
    const struct view *view = &tree->view;
    AUTO_FREE struct weights *functions = must_zalloc((view->labels.count + 1) * sizeof *functions);
    for (size_t i = VIEW_ROOT + 1; i < view->nodes.count; i++)
        for (enum side side = 0; side < SIDE_COUNT; side++)
            functions[view->nodes.items[i].label].self[side] += tree->weights[i].self[side];

    double full = MIN_FULL_HEAT_SHARE * view->nodes.items[VIEW_ROOT].total;
    for (size_t i = VIEW_ROOT + 1; i < view->nodes.count; i++) {
        const struct weights *weights = &tree->weights[i];
        /* Reversed, a frame's total is the own time of the function at the start of its path. */
        changes[i].heat = reverse ? weighty_change(weights->total)
                                  : heat_of(weights->self, functions[view->nodes.items[i].label].self);
        full = fmax(full, fabs(changes[i].heat));
    }
    for (size_t i = VIEW_ROOT + 1; i < view->nodes.count && full > 0; i++)
        changes[i].heat /= full;
}

static struct box_change *list_changes(const struct tree *tree, bool reverse)
{
    struct box_change *changes = must_zalloc(tree->view.nodes.count * sizeof *changes);
    for (uint32_t i = VIEW_ROOT; i < tree->view.nodes.count; i++) {
        changes[i].old_total = tree->weights[i].total[SIDE_OLD];
        changes[i].old_self = tree->weights[i].self[SIDE_OLD];
        if (i != VIEW_ROOT)
            changes[i].old_name = overlay_old_name(&tree->overlay, view_node_label(&tree->view, i)->text);
    }
    set_heats(tree, reverse, changes);
    return changes;
}

static void tree_deinit(struct tree *tree)
{
    overlay_deinit(&tree->overlay);
    view_deinit(&tree->view);
    free(tree->weights);
}

void diff_flamegraph_write(const struct profile *before, const struct profile *after, double old_scale,
                           const struct render_options *options, FILE *stream)
{
    struct render_options drawn = *options;
    drawn.view = (struct view_options){.reverse = options->view.reverse};
    drawn.flamechart = false;

    CLEANUP(tree_deinit) struct tree tree = {0};
    overlay_init(&tree.overlay, before, after, old_scale);
    view_init(&tree.view, &tree.overlay.profile, &drawn.view);
    weigh_nodes(&tree, drawn.view.reverse);

    AUTO_FREE struct box_change *changes = list_changes(&tree, drawn.view.reverse);
    struct flamegraph graph = {.profile = &tree.overlay.profile,
                               .options = &drawn,
                               .stream = stream,
                               .changes = changes,
                               .old_scale = old_scale};
    flamegraph_lay_out(&graph, &tree.view);
    ARRAY_EACH(box, &graph.boxes) {
        box->total = tree.weights[box->node].total[SIDE_NEW];
        box->self = tree.weights[box->node].self[SIDE_NEW];
    }
    flamegraph_draw(&graph);
    free(graph.boxes.items);
}
