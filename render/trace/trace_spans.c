/* The tracks of each thread's spans, and the choice of the slice that each point of a flow is drawn from or to. */
#include "base/hash.h"
#include "base/memory.h"
#include "render/trace/trace_lanes.h"
#include "render/trace/trace_sender.h"
#include "render/trace/trace_words.h"

#define FLOW_OWN_SLICE UINT32_MAX

struct placed_point {
    uint64_t owner;    /* See lanes_owner(). */
    uint64_t slice_ns; /* When its slice starts. */
    uint32_t host;     /* The index of the placed span that is its slice; or FLOW_OWN_SLICE. */
    uint32_t category; /* The category of the flow's first point. */
    uint64_t global_id;
    bool is_id_shared; /* Another process has a flow of this name and id. */
    const struct flow_point *point;
};

typedef ARRAY(struct placed_point) placed_point_list;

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
        uint64_t first_user = MAP_GET_OR_PUT(&first_users, hash, global_id);
        ARRAY_PUSH(points, (struct placed_point){.owner = lanes_owner(thread),
                                                 .global_id = global_id,
                                                 .is_id_shared = first_user != global_id,
                                                 .point = point});
    }
}

static void find_enclosing_spans(const struct profile *profile, const placed_span_list *spans,
                                 placed_point_list *points)
{
    ARRAY_SORT(points, compare_by_owner);
    AUTO_FREE ARRAY(uint32_t) open = {0};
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

/* The points are sorted by slice. A slice that is made for a point comes after the spans that start at the same time.
 * The caller frees the items. */
static placed_point_list place_points(const struct profile *profile, const placed_span_list *spans)
{
    placed_point_list points = {0};
    identify(profile, &points);
    find_enclosing_spans(profile, spans, &points);
    choose_slices(spans, &points);
    ARRAY_SORT(&points, compare_by_slice);
    return points;
}

/* The shortest slice that a viewer can bind a flow to. It always fits in the span around it. */
#define OWN_SLICE_NS 1

struct span_sender {
    struct trace_sender *sender;
    const struct profile *profile;
    placed_span_list spans;
    placed_point_list points;
    size_t next_span, next_point;
    ARRAY(struct trace_flow) flows; /* For the next slice. */
};

/* These give the thread's next span or point that has not been sent, or NULL. */
static const struct placed_span *peek_span(const struct span_sender *state, uint64_t owner)
{
    bool is_left = state->next_span < state->spans.count && state->spans.items[state->next_span].owner == owner;
    return is_left ? &state->spans.items[state->next_span] : NULL;
}

static const struct placed_point *peek_point(const struct span_sender *state, uint64_t owner)
{
    bool is_left = state->next_point < state->points.count && state->points.items[state->next_point].owner == owner;
    return is_left ? &state->points.items[state->next_point] : NULL;
}

static void take_point(struct span_sender *state, const struct placed_point *placed)
{
    const struct flow_point *point = placed->point;
    struct trace_flow flow = {.name = sender_text(state->sender, point->label.name),
                              .category = sender_text(state->sender, placed->category),
                              .at_ns = point->ts_ns,
                              .id = placed->is_id_shared ? placed->global_id : point->id,
                              .global_id = placed->global_id,
                              .phase = point->phase};
    ARRAY_PUSH(&state->flows, flow);
    state->next_point++;
}

static void send_slice(struct span_sender *state, struct trace_event event)
{
    event.flows = state->flows.items;
    event.flow_count = state->flows.count;
    sender_send_event(state->sender, event);
    state->flows.count = 0;
}

static void send_own_slice(struct span_sender *state, const struct placed_point *placed)
{
    struct trace_sender *sender = state->sender;
    take_point(state, placed);
    sender_add_arguments(sender, &placed->point->label);
    state->flows.items[0].arguments = sender->arguments.items;
    state->flows.items[0].argument_count = sender->arguments.count;
    AUTO_FREE char *name = must_format("[flow %s]", profile_string(state->profile, placed->point->label.name));
    send_slice(state, (struct trace_event){.kind = TRACE_SPAN,
                                           .name_id = sender_name(sender, name),
                                           .category = TRACE_OWN_CATEGORY,
                                           .at_ns = placed->slice_ns,
                                           .duration_ns = OWN_SLICE_NS});
}

static void send_span(struct span_sender *state, const struct placed_span *placed, int32_t real_tid)
{
    struct trace_sender *sender = state->sender;
    const struct program_span *span = &state->profile->spans.items[placed->index];
    for (const struct placed_point *point;
         (point = peek_point(state, placed->owner)) && point->host == state->next_span;)
        take_point(state, point);
    state->next_span++;

    sender_add_arguments(sender, &span->label);
    if (span->has_memory)
        ARRAY_PUSH(&sender->arguments,
                   (struct trace_argument){TRACE_KEY_MEMORY, TRACE_INTEGER, .integer = span->memory_bytes});
    if (span->is_open)
        ARRAY_PUSH(&sender->arguments, (struct trace_argument){.name = TRACE_KEY_OPEN, .kind = TRACE_TRUE});
    if (span->task)
        ARRAY_PUSH(&sender->arguments, (struct trace_argument){TRACE_KEY_TASK, TRACE_INTEGER, .integer = span->task});
    if (placed->lane)
        ARRAY_PUSH(&sender->arguments, (struct trace_argument){TRACE_KEY_TID, TRACE_INTEGER, .integer = real_tid});
    send_slice(state, (struct trace_event){.kind = span->is_instant ? TRACE_INSTANT : TRACE_SPAN,
                                           .name_id = sender_name_of(sender, span->label.name),
                                           .category = sender_text(sender, span->label.category),
                                           .at_ns = span->ts_ns,
                                           .duration_ns = span->duration_ns});
}

static void send_own_lane(struct span_sender *state, uint64_t owner, int32_t tid)
{
    for (;;) {
        const struct placed_span *span = peek_span(state, owner);
        const struct placed_point *point = peek_point(state, owner);
        if (span && !span->lane && (!point || point->host != FLOW_OWN_SLICE || span->start_ns <= point->slice_ns))
            send_span(state, span, tid);
        else if (point)
            send_own_slice(state, point);
        else
            return;
    }
}

static void send_thread(struct span_sender *state, const struct thread *thread)
{
    uint64_t owner = lanes_owner(thread);
    const char *title = sender_thread_title(state->sender, thread);
    struct trace_track track = {
        .kind = TRACK_SPANS, .pid = thread->pid, .tid = thread->tid ?: thread->pid, .name = title};
    int32_t tid = sender_send_track(state->sender, track);
    map_put(&state->sender->span_tids, owner, (uint64_t)tid);
    send_own_lane(state, owner, tid);

    AUTO_FREE char *name = must_format("%s [async]", title);
    track = (struct trace_track){
        .kind = TRACK_LANE, .pid = thread->pid, .name = name, .real_tid = tid, .thread_name = title};
    for (const struct placed_span *span; (span = peek_span(state, owner));) {
        if (span->lane != track.lane) {
            track.lane = span->lane;
            sender_send_track(state->sender, track);
        }
        send_span(state, span, tid);
    }
}

/* The thread of the next span or point, whichever has the lesser owner. */
static const struct thread *next_thread(const struct span_sender *state)
{
    const struct profile *profile = state->profile;
    const struct placed_span *span =
        state->next_span < state->spans.count ? &state->spans.items[state->next_span] : NULL;
    if (state->next_point < state->points.count) {
        const struct placed_point *placed = &state->points.items[state->next_point];
        if (!span || placed->owner < span->owner)
            return &profile->threads.items[placed->point->thread];
    }
    return span ? &profile->threads.items[profile->spans.items[span->index].thread] : NULL;
}

void sender_send_spans(struct trace_sender *sender)
{
    struct span_sender state = {.sender = sender, .profile = sender->profile, .spans = lanes_place(sender->profile)};
    state.points = place_points(state.profile, &state.spans);
    for (const struct thread *thread; (thread = next_thread(&state));)
        send_thread(&state, thread);
    free(state.spans.items);
    free(state.points.items);
    free(state.flows.items);
}
