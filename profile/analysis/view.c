#include "profile/analysis/view.h"

#include "base/memory.h"
#include "profile/analysis/view_labels.h"
#include "profile/thread_samples.h"

/* A large tree does not fit in the CPU's cache, so what a step will need is asked for this many steps before it. */
#define LOOKAHEAD 16U

/* Stacks are cut if, spelled out, they have more frames than this in all, and than this for each distinct call. */
#define MAX_SPELLED_FRAMES 16000000U
#define MAX_SPELLED_PER_CALL 512U

/* A node of the tree as it grows, in order of discovery, so that a parent comes before its children. */
struct draft {
    uint32_t parent;
    uint32_t label;
    uint32_t first_child; /* Or VIEW_ROOT. Most nodes have no other child, and never touch the hash table. */
};

/* Where a stack of the profile led, when it was last added below `root`. */
struct visit {
    uint32_t root;
    uint32_t node; /* Or VIEW_ROOT, if it has not been added. */
};

struct builder {
    const struct profile *profile;
    struct view *view;
    struct labelling labelling;
    ARRAY(struct draft) drafts;
    struct map later_children; /* By parent and text. */
    struct visit *visits;      /* By stack. */
    struct map revisits;       /* By root and stack: where it led, for a stack that has had several roots. */
    ARRAY(uint32_t) unvisited;
};

static uint32_t add_child(struct builder *builder, uint32_t parent, uint32_t label)
{
    const struct view_label *labels = builder->view->labels.items;
    uint64_t key = map_key_of_pair(parent, labels[label].first);
    uint32_t first_child = builder->drafts.items[parent].first_child, child = first_child;
    if (child != VIEW_ROOT && labels[builder->drafts.items[child].label].first != labels[label].first)
        child = (uint32_t)map_get(&builder->later_children, key);

    if (child == VIEW_ROOT) {
        child = (uint32_t)builder->drafts.count;
        ARRAY_PUSH(&builder->drafts, (struct draft){.parent = parent, .label = label});
        if (first_child == VIEW_ROOT)
            builder->drafts.items[parent].first_child = child;
        else
            map_put(&builder->later_children, key, child);
    } else if (label < builder->drafts.items[child].label) {
        builder->drafts.items[child].label = label;
    }
    return child;
}

static uint32_t add_leaf_of(struct builder *builder, uint32_t parent, uint32_t stack)
{
    return add_child(builder, parent, builder->labelling.of_frame[builder->profile->stacks.items[stack].frame]);
}

static bool was_visited(const struct builder *builder, uint32_t root, uint32_t stack)
{
    return builder->visits[stack].node != VIEW_ROOT && builder->visits[stack].root == root;
}

static uint32_t add_stack(struct builder *builder, uint32_t root, uint32_t stack)
{
    for (; stack != STACK_EMPTY && !was_visited(builder, root, stack);
         stack = builder->profile->stacks.items[stack].caller)
        ARRAY_PUSH(&builder->unvisited, stack);

    uint32_t node = stack == STACK_EMPTY ? root : builder->visits[stack].node;
    while (builder->unvisited.count) {
        stack = builder->unvisited.items[--builder->unvisited.count];
        node = add_leaf_of(builder, node, stack);
        builder->visits[stack] = (struct visit){root, node};
    }
    return node;
}

static uint32_t add_stack_reversed(struct builder *builder, uint32_t root, uint32_t stack)
{
    uint32_t node = root, rest = stack, room = builder->view->cut_weight > 0 ? VIEW_CUT_DEPTH : UINT32_MAX;
    for (; rest != STACK_EMPTY && room; rest = builder->profile->stacks.items[rest].caller, room--)
        node = add_leaf_of(builder, node, rest);
    if (rest != STACK_EMPTY)
        node = add_child(builder, node, builder->view->cut_label);
    builder->visits[stack] = (struct visit){root, node};
    return node;
}

static uint32_t add_frames(struct builder *builder, uint32_t root, uint32_t stack, bool reverse)
{
    if (stack == STACK_EMPTY)
        return add_child(builder, root, builder->labelling.of_empty_stack);
    if (was_visited(builder, root, stack))
        return builder->visits[stack].node;
    /* A thread may go back and forth between roots, as its lock or its state changes. */
    uint64_t key = map_key_of_pair(root, stack);
    bool is_revisit = builder->visits[stack].node != VIEW_ROOT;
    uint32_t node = is_revisit ? (uint32_t)map_get(&builder->revisits, key) : VIEW_ROOT;
    if (node == VIEW_ROOT) {
        node = reverse ? add_stack_reversed(builder, root, stack) : add_stack(builder, root, stack);
        if (is_revisit)
            map_put(&builder->revisits, key, node);
    }
    return node;
}

/* Returns the node at which the sample's path ends. */
static uint32_t add_sample(struct builder *builder, const struct sample *sample, bool reverse)
{
    const struct labelling *labelling = &builder->labelling;
    uint32_t node = labelling->of_lock ? add_child(builder, VIEW_ROOT, labelling->of_lock[sample->lock]) : VIEW_ROOT;
    for (uint32_t i = 0; i < labelling->thread_roots; i++)
        node = add_child(builder, node, labelling->of_thread[sample->thread][i]);
    bool has_state = has_state_leaf(builder->profile, sample);
    if (has_state && reverse)
        node = add_child(builder, node, labelling->of_state_leaf[state_leaf_of(builder->profile, sample)]);
    node = add_frames(builder, node, sample->stack, reverse);
    return has_state && !reverse
               ? add_child(builder, node, labelling->of_state_leaf[state_leaf_of(builder->profile, sample)])
               : node;
}

/* For prefetching: a guess at the stack from which the sample's path branches off those added so far. The calls that a
 * stack adds are mostly numbered in a row, so it is the caller of the first in that row. */
static uint32_t likely_branch(const struct builder *builder, uint32_t sample)
{
    const struct stack_node *stacks = builder->profile->stacks.items;
    uint32_t stack = builder->profile->samples.items[sample].stack;
    for (uint32_t steps = 0; steps < LOOKAHEAD && stack != STACK_EMPTY && stacks[stack].caller == stack - 1; steps++)
        stack--;
    return stacks[stack].caller;
}

/* Samples are taken one thread at a time, so that the root seldom changes and `visits` stays valid. */
static void add_samples(struct builder *builder, bool reverse)
{
    const struct profile *profile = builder->profile;
    CLEANUP(thread_samples_deinit) struct thread_samples groups;
    thread_samples_init(&groups, profile);
    builder->visits = must_zalloc(profile->stacks.count * sizeof *builder->visits);
    memory_prefer_huge_pages(builder->visits, profile->stacks.count * sizeof *builder->visits);
    for (size_t i = 0; i < profile->samples.count; i++) {
        if (i + LOOKAHEAD < profile->samples.count) {
            __builtin_prefetch(&builder->visits[likely_branch(builder, groups.indices[i + LOOKAHEAD])]);
            uint32_t sooner = likely_branch(builder, groups.indices[i + LOOKAHEAD / 2]);
            __builtin_prefetch(&builder->drafts.items[builder->visits[sooner].node]);
        }
        uint32_t index = groups.indices[i];
        builder->view->sample_nodes[index] = add_sample(builder, &profile->samples.items[index], reverse);
    }
    free(builder->visits);
    free(builder->unvisited.items);
    map_deinit(&builder->later_children);
    map_deinit(&builder->revisits);
}

static bool is_only_child(const struct builder *builder, const uint32_t *descendants, size_t draft)
{
    return descendants[builder->drafts.items[draft].parent] == descendants[draft] + 1;
}

/* The drafts that have siblings, by a counting sort on their labels, and then VIEW_ROOT. */
static uint32_t *siblings_by_label(const struct builder *builder, const uint32_t *descendants)
{
    const struct draft *drafts = builder->drafts.items;
    size_t label_count = builder->view->labels.count;
    AUTO_FREE uint32_t *next = must_zalloc((label_count + 1) * sizeof *next);
    for (size_t i = 1; i < builder->drafts.count; i++)
        next[drafts[i].label + 1] += !is_only_child(builder, descendants, i);
    for (size_t label = 1; label <= label_count; label++)
        next[label] += next[label - 1];
    uint32_t *order = must_zalloc(((size_t)next[label_count] + 1) * sizeof *order);
    for (uint32_t i = 1; i < builder->drafts.count; i++) {
        if (!is_only_child(builder, descendants, i))
            order[next[drafts[i].label]++] = i;
    }
    return order;
}

/* Turns the drafts into nodes in their final order, and returns the index that each draft got. */
static uint32_t *place_nodes(const struct builder *builder)
{
    const struct draft *drafts = builder->drafts.items;
    size_t count = builder->drafts.count;
    AUTO_FREE uint32_t *descendants = must_zalloc(count * sizeof *descendants);
    for (size_t i = count - 1; i != VIEW_ROOT; i--)
        descendants[drafts[i].parent] += descendants[i] + 1;

    /* A place is first counted from the parent's: it comes after the subtrees of the siblings with lesser labels. */
    AUTO_FREE uint32_t *order = siblings_by_label(builder, descendants);
    AUTO_FREE uint32_t *filled = must_zalloc(count * sizeof *filled);
    uint32_t *places = must_zalloc(count * sizeof *places);
    for (size_t i = 0; order[i] != VIEW_ROOT; i++) {
        uint32_t draft = order[i], parent = drafts[draft].parent;
        places[draft] = filled[parent];
        filled[parent] += descendants[draft] + 1;
    }
    free(TAKE_POINTER(order));
    free(TAKE_POINTER(filled));
    for (size_t i = 1; i < count; i++)
        places[i] += places[drafts[i].parent] + 1;

    struct view *view = builder->view;
    struct view_node *nodes = view->nodes.items = must_realloc(NULL, count, sizeof *nodes);
    memory_prefer_huge_pages(nodes, count * sizeof *nodes);
    view->nodes.count = view->nodes.capacity = count;
    nodes[VIEW_ROOT] = (struct view_node){.end = (uint32_t)count};
    for (size_t i = 1; i < count; i++) {
        if (i + LOOKAHEAD < count)
            __builtin_prefetch(&nodes[places[i + LOOKAHEAD]], true);
        nodes[places[i]] = (struct view_node){
            .parent = places[drafts[i].parent], .label = drafts[i].label, .end = places[i] + descendants[i] + 1};
    }
    for (size_t i = 1; i < count; i++) {
        nodes[i].depth = nodes[nodes[i].parent].depth + 1;
        if (nodes[i].depth > view->max_depth)
            view->max_depth = nodes[i].depth;
    }
    return places;
}

static void weigh_nodes(struct view *view, const struct profile *profile)
{
    struct view_node *nodes = view->nodes.items;
    for (size_t i = 0; i < profile->samples.count; i++)
        nodes[view->sample_nodes[i]].self += profile->samples.items[i].weight;
    for (size_t i = view->nodes.count - 1; i != VIEW_ROOT; i--) {
        nodes[i].total += nodes[i].self;
        nodes[nodes[i].parent].total += nodes[i].total;
    }
}

double view_cut_weight(const struct profile *profile)
{
    AUTO_FREE uint32_t *depths = must_zalloc(profile->stacks.count * sizeof *depths);
    AUTO_FREE bool *is_counted = must_zalloc(profile->stacks.count);
    for (size_t stack = STACK_EMPTY + 1; stack < profile->stacks.count; stack++)
        depths[stack] = depths[profile->stacks.items[stack].caller] + 1;
    uint64_t frames = 0;
    double weight = 0;
    ARRAY_EACH(sample, &profile->samples) {
        frames += TAKE_VALUE(is_counted[sample->stack], true) ? 0 : depths[sample->stack];
        weight += depths[sample->stack] > VIEW_CUT_DEPTH ? sample->weight : 0;
    }
    return frames > MAX_SPELLED_FRAMES && frames > MAX_SPELLED_PER_CALL * profile->stacks.count ? weight : 0;
}

char *view_describe_cut(const struct profile *profile, double cut_weight)
{
    return must_format("The stacks are too deep for --reverse and pprof, where %.1f%% of the profile keeps only the %u "
                       "frames nearest its leaf, under " FRAME_NAME_TRUNCATED ". Other outputs have them whole.",
                       100 * cut_weight / profile_total_weight(profile), VIEW_CUT_DEPTH);
}

void view_init(struct view *view, const struct profile *profile, const struct view_options *options)
{
    *view = (struct view){.sample_nodes = must_zalloc((profile->samples.count + 1) * sizeof *view->sample_nodes)};
    struct builder builder = {.profile = profile, .view = view};
    view->cut_weight = options->reverse || options->spells_out_stacks ? view_cut_weight(profile) : 0;
    labelling_init(&builder.labelling, view, profile, options);
    ARRAY_PUSH(&builder.drafts, (struct draft){0});
    add_samples(&builder, options->reverse);
    labelling_deinit(&builder.labelling);

    AUTO_FREE uint32_t *places = place_nodes(&builder);
    free(builder.drafts.items);
    for (size_t i = 0; i < profile->samples.count; i++)
        view->sample_nodes[i] = places[view->sample_nodes[i]];
    weigh_nodes(view, profile);
}

void view_deinit(struct view *view)
{
    free(view->labels.items);
    free(view->nodes.items);
    free(view->sample_nodes);
    interner_deinit(&view->strings);
}
