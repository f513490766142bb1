#include "render/trace/trace_flows.h"

#include "base/hash.h"
#include "base/memory.h"

static int compare_times(const struct placed_point *a, const struct placed_point *b)
{
    return COMPARE(a->point->ts_ns, b->point->ts_ns) ?: COMPARE(a->point, b->point);
}

static int compare_by_owner(const void *first, const void *second)
{
    const struct placed_point *a = first, *b = second;
    return COMPARE(a->owner, b->owner) ?: compare_times(a, b);
}

static int compare_by_flow(const void *first, const void *second)
{
    const struct placed_point *a = first, *b = second;
    return COMPARE(a->global_id, b->global_id) ?: compare_times(a, b);
}

static int compare_by_slice(const void *first, const void *second)
{
    const struct placed_point *a = first, *b = second;
    int order = COMPARE(a->owner, b->owner) ?: COMPARE(a->slice_ns, b->slice_ns);
    return order ?: COMPARE(a->host, b->host) ?: compare_times(a, b);
}

static uint64_t hash_name_and_id(const struct profile *profile, const struct flow_point *point)
{
    const char *name = profile_string(profile, point->label.name);
    return hash_u64(hash_bytes(name, strlen(name)) ^ hash_u64(point->id));
}

static void identify(const struct profile *profile, placed_point_list *points)
{
    CLEANUP(map_deinit) struct map first_users = {0};
    ARRAY_EACH(point, &profile->flows) {
        const struct thread *thread = &profile->threads.items[point->thread];
        uint64_t hash = hash_name_and_id(profile, point),
                 global_id = hash_u64(hash ^ (uint32_t)thread->pid) | 1ULL << 63;
        if (!map_get(&first_users, hash))
            map_put(&first_users, hash, global_id);
        ARRAY_PUSH(points, (struct placed_point){.owner = lanes_owner(thread),
                                                 .global_id = global_id,
                                                 .is_id_shared = map_get(&first_users, hash) != global_id,
                                                 .point = point});
    }
}

static void find_enclosing_spans(const struct profile *profile, const placed_span_list *spans,
                                 placed_point_list *points)
{
    ARRAY_SORT(points, compare_by_owner);
    ARRAY(uint32_t) open = {0};
    uint32_t next = 0;
    ARRAY_EACH(placed, points) {
        uint64_t at_ns = placed->point->ts_ns;
        for (; next < spans->count && spans->items[next].owner <= placed->owner; next++) {
            const struct placed_span *span = &spans->items[next];
            if (span->owner != placed->owner || span->lane)
                continue;
            if (span->start_ns > at_ns)
                break;
            if (span->end_ns > at_ns && !profile->spans.items[span->index].is_instant)
                ARRAY_PUSH(&open, next);
        }
        for (; open.count; open.count--) {
            const struct placed_span *span = &spans->items[open.items[open.count - 1]];
            if (span->owner == placed->owner && span->end_ns > at_ns)
                break;
        }
        placed->host = open.count ? open.items[open.count - 1] : FLOW_OWN_SLICE;
    }
    free(open.items);
}

/* Gives a point a slice of its own where the enclosing span will not do. Perfetto orders a flow by the starts of its
 * slices, so it would reverse or drop an arrow into a span that began before the slice that the arrow leaves. And it
 * can show a point's arguments only on a slice. */
static void choose_slices(const placed_span_list *spans, placed_point_list *points)
{
    ARRAY_SORT(points, compare_by_flow);
    const struct placed_point *previous = NULL;
    ARRAY_EACH(placed, points) {
        if (previous && previous->global_id != placed->global_id)
            previous = NULL;
        if (placed->point->label.argument_count ||
            (previous && placed->host != FLOW_OWN_SLICE && spans->items[placed->host].start_ns <= previous->slice_ns))
            placed->host = FLOW_OWN_SLICE;
        placed->slice_ns = placed->host == FLOW_OWN_SLICE ? placed->point->ts_ns : spans->items[placed->host].start_ns;
        bool continues = previous && previous->point->phase != FLOW_END;
        placed->category = continues ? previous->category : placed->point->label.category;
        previous = placed;
    }
}

placed_point_list flows_place(const struct profile *profile, const placed_span_list *spans)
{
    placed_point_list points = {0};
    identify(profile, &points);
    find_enclosing_spans(profile, spans, &points);
    choose_slices(spans, &points);
    ARRAY_SORT(&points, compare_by_slice);
    return points;
}
