#include "render/trace/trace_lanes.h"

#include "base/memory.h"
#include "profile/analysis/spans.h"

/* The start or end of a tree, which is the unit that gets a lane. Its root is a span that cannot stay on its parent's
 * lane, and it includes the descendants that nest properly. Tree 0 is the thread's own lane. */
struct bound {
    uint64_t at_ns;
    uint32_t tree;
};

typedef ARRAY(struct bound) bound_list;

/* A span, or the thread itself, as the parent of other spans. */
struct host {
    uint64_t busy_until_ns; /* The end of the last child that stayed on its lane. */
    uint32_t tree;
};

struct placer {
    const struct profile *profile;
    struct span_nesting nesting;
    struct host *hosts; /* By the index of the span. */
    bound_list starts, ends;
    ARRAY(uint32_t) free_lanes;
};

uint64_t lanes_owner(const struct thread *thread)
{
    return map_key_of_pair((uint32_t)thread->pid, (uint32_t)(thread->tid ?: thread->pid));
}

static int compare_spans(const void *first, const void *second)
{
    const struct placed_span *a = first, *b = second;
    int order = COMPARE(a->owner, b->owner) ?: COMPARE(a->lane, b->lane) ?: COMPARE(a->start_ns, b->start_ns);
    return order ?: COMPARE(b->end_ns, a->end_ns) ?: COMPARE(b->index, a->index);
}

static int compare_bounds(const void *first, const void *second)
{
    const struct bound *a = first, *b = second;
    return COMPARE(a->at_ns, b->at_ns) ?: COMPARE(a->tree, b->tree);
}

static uint32_t add_tree(struct placer *placer, const struct placed_span *root)
{
    uint32_t tree = (uint32_t)placer->starts.count + 1;
    ARRAY_PUSH(&placer->starts, (struct bound){root->start_ns, tree});
    ARRAY_PUSH(&placer->ends, (struct bound){root->end_ns + (root->end_ns == root->start_ns), tree});
    return tree;
}

static void find_trees(struct placer *placer, const struct placed_span *spans, size_t count)
{
    struct host thread = {0};
    for (const struct placed_span *span = spans; span < spans + count; span++) {
        uint32_t parent = placer->nesting.places[span->index].parent;
        struct host *host = parent == SPAN_NONE ? &thread : &placer->hosts[parent];
        bool starts_task = parent == SPAN_NONE && placer->profile->spans.items[span->index].task;
        if (starts_task || span->start_ns < host->busy_until_ns) {
            placer->hosts[span->index].tree = add_tree(placer, span);
        } else {
            placer->hosts[span->index].tree = host->tree;
            host->busy_until_ns = span->end_ns;
        }
    }
}

/* A new lane is made only when all are in use, so there are as many as there were trees at one time. */
static void place_owner(struct placer *placer, struct placed_span *spans, size_t count)
{
    placer->starts.count = placer->ends.count = placer->free_lanes.count = 0;
    find_trees(placer, spans, count);
    ARRAY_SORT(&placer->starts, compare_bounds);
    ARRAY_SORT(&placer->ends, compare_bounds);

    AUTO_FREE uint32_t *lane_of_tree = must_zalloc((placer->starts.count + 1) * sizeof *lane_of_tree);
    uint32_t lane_count = 0;
    const struct bound *end = placer->ends.items;
    ARRAY_EACH(start, &placer->starts) {
        /* Times from a corrupt file can wrap around, and then every tree may seem to have ended. */
        for (; end < placer->ends.items + placer->ends.count && end->at_ns <= start->at_ns; end++)
            ARRAY_PUSH(&placer->free_lanes, lane_of_tree[end->tree]);
        lane_of_tree[start->tree] =
            placer->free_lanes.count ? placer->free_lanes.items[--placer->free_lanes.count] : ++lane_count;
    }
    for (size_t i = 0; i < count; i++)
        spans[i].lane = lane_of_tree[placer->hosts[spans[i].index].tree];
    if (lane_count)
        array_sort(spans, count, sizeof *spans, compare_spans);
}

placed_span_list lanes_place(const struct profile *profile)
{
    placed_span_list placed = {0};
    ARRAY_RESERVE(&placed, profile->spans.count);
    ARRAY_EACH(span, &profile->spans) {
        ARRAY_PUSH(&placed, (struct placed_span){.owner = lanes_owner(&profile->threads.items[span->thread]),
                                                 .start_ns = span->ts_ns,
                                                 .end_ns = span->ts_ns + span->duration_ns,
                                                 .index = (uint32_t)(span - profile->spans.items)});
    }
    ARRAY_SORT(&placed, compare_spans);

    struct placer placer = {.profile = profile, .hosts = must_zalloc((placed.count + 1) * sizeof *placer.hosts)};
    span_nesting_init(&placer.nesting, profile);
    for (size_t start = 0, end = 0; start < placed.count; start = end) {
        while (end < placed.count && placed.items[end].owner == placed.items[start].owner)
            end++;
        place_owner(&placer, placed.items + start, end - start);
    }
    free(placer.starts.items);
    free(placer.ends.items);
    span_nesting_deinit(&placer.nesting);
    free(placer.hosts);
    free(placer.free_lanes.items);
    return placed;
}
