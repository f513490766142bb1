/* The tracks of each thread's spans, with the flows that are bound to them. */
#include "base/memory.h"
#include "render/trace/trace_flows.h"
#include "render/trace/trace_sender.h"
#include "render/trace/trace_words.h"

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
    state.points = flows_place(state.profile, &state.spans);
    for (const struct thread *thread; (thread = next_thread(&state));)
        send_thread(&state, thread);
    free(state.spans.items);
    free(state.points.items);
    free(state.flows.items);
}
