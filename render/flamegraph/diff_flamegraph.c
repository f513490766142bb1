/* Both profiles go into one tree, as two threads. A frame's own width is the greater of its two self weights, so that
 * nothing that either profile has is out of sight. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "profile/analysis/renames.h"
#include "profile/side.h"
#include "render/flamegraph/flamegraph.h"
#include "render/writers.h"

/* The strongest colour takes at least this change, as a share of the whole, so that noise alone stays pale. */
#define MIN_FULL_HEAT_SHARE 0.02

/* A function that changed by less than this share of itself is paler: a large one drifts by much from run to run. */
#define FULL_HEAT_GROWTH 0.15

struct weights {
    double self[SIDE_COUNT], total[SIDE_COUNT];
};

struct overlay {
    struct profile profile;
    struct map new_names; /* By the string of an old name: that of the new one. */
    struct map old_names; /* The other way. */
    struct view view;
    struct weights *weights; /* By node. */
};

static void add_side(struct overlay *overlay, const struct profile *source, enum side side, double scale)
{
    struct profile *both = &overlay->profile;
    profile_add_thread(both, &(struct thread){0});
    AUTO_FREE uint32_t *frames = must_zalloc((interner_count(&source->frames) + 1) * sizeof *frames);
    for (uint32_t id = 0; id < interner_count(&source->frames); id++) {
        uint32_t name = profile_add_string(both, profile_string(source, profile_frame(source, id)->name));
        name = (uint32_t)map_get(&overlay->new_names, name) ?: name;
        frames[id] = profile_add_frame(both, &(struct frame){.name = name, .kind = FRAME_IMPORTED});
    }
    AUTO_FREE uint32_t *stacks = must_zalloc(source->stacks.count * sizeof *stacks);
    for (size_t id = STACK_EMPTY + 1; id < source->stacks.count; id++)
        stacks[id] =
            profile_add_stack(both, stacks[source->stacks.items[id].caller], frames[source->stacks.items[id].frame]);
    ARRAY_EACH(sample, &source->samples) {
        profile_add_sample(
            both, &(struct sample){.weight = sample->weight * scale, .thread = side, .stack = stacks[sample->stack]});
    }
}

static void add_renames(struct overlay *overlay, const struct profile *before, const struct profile *after)
{
    AUTO_FREE rename_list renames = renames_find(before, after);
    ARRAY_EACH(rename, &renames) {
        uint32_t old_name = profile_add_string(&overlay->profile, rename->old_name);
        uint32_t new_name = profile_add_string(&overlay->profile, rename->new_name);
        map_put(&overlay->new_names, old_name, new_name);
        map_put(&overlay->old_names, new_name, old_name);
    }
}

static void add_captions(struct profile *both, const struct profile *after)
{
    const char *unit = profile_unit(after);
    both->unit = profile_add_string(both, unit);
    both->ns_per_weight = strcmp(unit, "ms") == 0 ? NS_PER_MS : after->ns_per_weight;
    both->command = profile_add_string(both, profile_string(after, after->command));
    ARRAY_EACH(note, &after->notes) {
        profile_add_note(both, "%s", profile_string(after, *note));
    }
}

/* Gives each node its weights on both sides, and leaves the view with the widths to draw. */
static void weigh_nodes(struct overlay *overlay, bool reverse)
{
    struct view *view = &overlay->view;
    struct view_node *nodes = view->nodes.items;
    struct weights *weights = overlay->weights = must_zalloc(view->nodes.count * sizeof *weights);
    for (size_t i = 0; i < overlay->profile.samples.count; i++) {
        const struct sample *sample = &overlay->profile.samples.items[i];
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

static void set_heats(const struct overlay *overlay, bool reverse, struct box_change *changes)
{
    const struct view *view = &overlay->view;
    AUTO_FREE struct weights *functions = must_zalloc((view->labels.count + 1) * sizeof *functions);
    for (size_t i = VIEW_ROOT + 1; i < view->nodes.count; i++)
        for (enum side side = 0; side < SIDE_COUNT; side++)
            functions[view->nodes.items[i].label].self[side] += overlay->weights[i].self[side];

    double full = MIN_FULL_HEAT_SHARE * view->nodes.items[VIEW_ROOT].total;
    for (size_t i = VIEW_ROOT + 1; i < view->nodes.count; i++) {
        const struct weights *weights = &overlay->weights[i];
        /* Reversed, a frame's total is the own time of the function at the start of its path. */
        changes[i].heat = reverse ? weighty_change(weights->total)
                                  : heat_of(weights->self, functions[view->nodes.items[i].label].self);
        full = fmax(full, fabs(changes[i].heat));
    }
    for (size_t i = VIEW_ROOT + 1; i < view->nodes.count && full > 0; i++)
        changes[i].heat /= full;
}

static struct box_change *list_changes(struct overlay *overlay, bool reverse)
{
    struct box_change *changes = must_zalloc(overlay->view.nodes.count * sizeof *changes);
    for (uint32_t i = VIEW_ROOT; i < overlay->view.nodes.count; i++) {
        changes[i].old_total = overlay->weights[i].total[SIDE_OLD];
        changes[i].old_self = overlay->weights[i].self[SIDE_OLD];
        if (i == VIEW_ROOT || !overlay->old_names.count)
            continue;
        uint32_t name = profile_add_string(&overlay->profile, view_node_label(&overlay->view, i)->text);
        uint32_t old_name = (uint32_t)map_get(&overlay->old_names, name);
        changes[i].old_name = old_name ? profile_string(&overlay->profile, old_name) : NULL;
    }
    set_heats(overlay, reverse, changes);
    return changes;
}

static void overlay_deinit(struct overlay *overlay)
{
    profile_deinit(&overlay->profile);
    map_deinit(&overlay->new_names);
    map_deinit(&overlay->old_names);
    view_deinit(&overlay->view);
    free(overlay->weights);
}

void diff_flamegraph_write(const struct profile *before, const struct profile *after, double old_scale,
                           const struct render_options *options, FILE *stream)
{
    struct render_options drawn = *options;
    drawn.view = (struct view_options){.reverse = options->view.reverse};
    drawn.flamechart = false;

    CLEANUP(overlay_deinit) struct overlay overlay = {0};
    profile_init(&overlay.profile, false);
    add_captions(&overlay.profile, after);
    add_renames(&overlay, before, after);
    add_side(&overlay, before, SIDE_OLD, old_scale);
    add_side(&overlay, after, SIDE_NEW, 1);
    view_init(&overlay.view, &overlay.profile, &drawn.view);
    weigh_nodes(&overlay, drawn.view.reverse);

    AUTO_FREE struct box_change *changes = list_changes(&overlay, drawn.view.reverse);
    struct flamegraph graph = {
        .profile = &overlay.profile, .options = &drawn, .stream = stream, .changes = changes, .old_scale = old_scale};
    flamegraph_lay_out(&graph, &overlay.view);
    ARRAY_EACH(box, &graph.boxes) {
        box->total = overlay.weights[box->node].total[SIDE_NEW];
        box->self = overlay.weights[box->node].self[SIDE_NEW];
    }
    flamegraph_draw(&graph);
    free(graph.boxes.items);
}
