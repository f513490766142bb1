#include "render/trace.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "render/timeline.h"

/* Linux gives out no id as large as this. */
#define FIRST_MADE_UP_ID (1 << 22)

struct placed_hold {
    const struct hold *hold;
    uint32_t lane; /* Holds of one lock that truly overlap, as in merged profiles, go on further tracks. */
    uint64_t start_ns, end_ns;
    uint64_t flow_id;
};

struct tracer {
    const struct profile *profile;
    const struct view_options *options;
    const struct trace_sink *sink;
    struct timeline timeline;

    ARRAY(struct placed_hold) holds; /* By lock, lane and time. */
    ARRAY(struct placed_hold) wakes; /* Those with a successor, by that and by their end. */
    struct map unsent_wakes;         /* By thread: the index of its first wake plus one, until it has a track. */
    size_t next_wake, wakes_end;     /* Those that the current track has yet to get. */

    struct interner names;
    uint32_t *name_of_label; /* An id plus one, or 0. */
    struct map used_tids, named_pids;
    int32_t last_made_up_id;
};

uint64_t trace_resolution_ns(const struct profile *profile)
{
    return ((profile->start_ns + profile->duration_ns) >> 50) + 1;
}

static const char *lock_name(const struct profile *profile, uint32_t lock)
{
    return profile_string(profile, profile->locks.items[lock].name);
}

static int compare_holds(const void *first, const void *second)
{
    const struct placed_hold *a = first, *b = second;
    int order = COMPARE(a->hold->lock, b->hold->lock) ?: COMPARE(a->lane, b->lane);
    return order ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->hold, b->hold);
}

static int compare_wakes(const void *first, const void *second)
{
    const struct placed_hold *a = first, *b = second;
    int order = COMPARE(a->hold->successor, b->hold->successor) ?: COMPARE(a->end_ns, b->end_ns);
    return order ?: COMPARE(a->flow_id, b->flow_id);
}

/* The ends of holds are estimates, so one may seem to start before the previous one has ended. */
static bool can_follow(const struct placed_hold *previous, const struct placed_hold *next, uint64_t gap_ns)
{
    uint64_t error_ns = previous->hold->error_ns + next->hold->error_ns;
    return previous->end_ns <= next->start_ns + error_ns && previous->end_ns + gap_ns < next->end_ns;
}

static void place_holds(struct tracer *tracer)
{
    uint64_t gap_ns = trace_resolution_ns(tracer->profile);
    ARRAY_EACH(hold, &tracer->profile->holds) {
        uint64_t end_ns = hold->ts_ns + (hold->duration_ns ?: gap_ns);
        ARRAY_PUSH(&tracer->holds, (struct placed_hold){.hold = hold, .start_ns = hold->ts_ns, .end_ns = end_ns});
    }
    ARRAY_SORT(&tracer->holds, compare_holds);

    ARRAY(const struct placed_hold *) lanes = {0}; /* The last hold of each. */
    ARRAY_EACH(placed, &tracer->holds) {
        if (lanes.count && lanes.items[0]->hold->lock != placed->hold->lock)
            lanes.count = 0;
        while (placed->lane < lanes.count && !can_follow(lanes.items[placed->lane], placed, gap_ns))
            placed->lane++;
        if (placed->lane >= lanes.count)
            ARRAY_PUSH(&lanes, placed);
        else if (placed->start_ns < lanes.items[placed->lane]->end_ns + gap_ns)
            placed->start_ns = lanes.items[placed->lane]->end_ns + gap_ns;
        lanes.items[placed->lane] = placed;
    }
    free(lanes.items);
    ARRAY_SORT(&tracer->holds, compare_holds);
}

static void find_wakes(struct tracer *tracer)
{
    ARRAY_EACH(placed, &tracer->holds) {
        if (!placed->hold->successor)
            continue;
        placed->flow_id = tracer->wakes.count + 1;
        ARRAY_PUSH(&tracer->wakes, *placed);
    }
    ARRAY_SORT(&tracer->wakes, compare_wakes);
    for (size_t i = tracer->wakes.count; i--;)
        map_put(&tracer->unsent_wakes, tracer->wakes.items[i].hold->successor - 1, i + 1);
}

static uint32_t intern_name(struct tracer *tracer, const char *bytes)
{
    AUTO_FREE char *text = text_printable(bytes);
    return interner_add_text(&tracer->names, text);
}

static void send_event(struct tracer *tracer, struct trace_event event)
{
    event.name = interner_get(&tracer->names, event.name_id);
    tracer->sink->add_event(tracer->sink->context, &event);
}

static void send_wakes_until(struct tracer *tracer, uint64_t until_ns)
{
    for (; tracer->next_wake < tracer->wakes_end; tracer->next_wake++) {
        const struct placed_hold *placed = &tracer->wakes.items[tracer->next_wake];
        if (placed->end_ns > until_ns)
            return;
        AUTO_FREE char *name = must_format("[woken by %s]", lock_name(tracer->profile, placed->hold->lock));
        send_event(tracer, (struct trace_event){.kind = TRACE_WAKE,
                                                .name_id = intern_name(tracer, name),
                                                .at_ns = placed->end_ns,
                                                .flow_id = placed->flow_id});
    }
}

static void send_frame(void *context, bool opens, uint32_t node, uint64_t at_ns)
{
    struct tracer *tracer = context;
    at_ns += tracer->timeline.origin_ns;
    send_wakes_until(tracer, at_ns);
    const struct view_label *label = view_node_label(&tracer->timeline.view, node);
    uint32_t *name = &tracer->name_of_label[label->first];
    if (!*name)
        *name = intern_name(tracer, label->text) + 1;
    send_event(tracer,
               (struct trace_event){.kind = opens ? TRACE_BEGIN : TRACE_END, .name_id = *name - 1, .at_ns = at_ns});
}

static const char *process_name(const struct profile *profile, int32_t pid)
{
    /* A process that execs is best known by its last name. */
    for (size_t i = profile->threads.count; i--;) {
        if (profile->threads.items[i].pid == pid && profile->threads.items[i].process_name != STRING_EMPTY)
            return profile_string(profile, profile->threads.items[i].process_name);
    }
    return "process";
}

/* Viewers take id 0 for the kernel's idle task, and draw all tracks with one tid as one. */
static void send_track(struct tracer *tracer, int32_t pid, int32_t tid, const char *name, bool is_lock)
{
    while (tid <= 0 || map_get(&tracer->used_tids, (uint64_t)tid))
        tid = ++tracer->last_made_up_id;
    map_put(&tracer->used_tids, (uint64_t)tid, 1);
    AUTO_FREE char *text = text_printable(name);
    struct trace_track track = {.pid = pid > 0 ? pid : FIRST_MADE_UP_ID, .tid = tid, .name = text, .is_lock = is_lock};
    bool is_named = map_get(&tracer->named_pids, (uint64_t)track.pid);
    AUTO_FREE char *process_text = is_named ? NULL : text_printable(process_name(tracer->profile, pid));
    map_put(&tracer->named_pids, (uint64_t)track.pid, 1);
    track.process_name = process_text;
    tracer->sink->add_track(tracer->sink->context, &track);
}

static void send_thread(struct tracer *tracer, const struct track *track)
{
    const struct profile *profile = tracer->profile;
    const struct thread *thread = track->thread;
    const char *title = profile_string(profile, thread->name ?: thread->process_name);
    title = *title ? title : "thread";
    AUTO_FREE char *name = track->lock == LOCK_NONE
                               ? must_strdup(title)
                               : must_format("%s holding %s", title, lock_name(profile, track->lock));
    send_track(tracer, thread->pid, thread->tid ?: thread->pid, name, false);

    uint32_t index = (uint32_t)(thread - profile->threads.items);
    size_t first_wake = map_get(&tracer->unsent_wakes, index);
    tracer->next_wake = tracer->wakes_end = first_wake ? first_wake - 1 : tracer->wakes.count;
    while (tracer->wakes_end < tracer->wakes.count &&
           tracer->wakes.items[tracer->wakes_end].hold->successor == index + 1)
        tracer->wakes_end++;
    map_remove(&tracer->unsent_wakes, index);

    timeline_walk(&tracer->timeline, track, send_frame, tracer);
    send_wakes_until(tracer, UINT64_MAX);
}

/* "leaf <- caller <- root", so that a viewer which cuts it short keeps the telling end. */
static char *stack_text(const struct tracer *tracer, uint32_t stack)
{
    const struct profile *profile = tracer->profile;
    ARRAY(char) text = {0};
    for (; stack != STACK_EMPTY; stack = profile->stacks.items[stack].caller) {
        const struct frame *frame = profile_frame(profile, profile->stacks.items[stack].frame);
        AUTO_FREE char *name = view_frame_text(profile, frame, tracer->options);
        ARRAY_RESERVE(&text, text.count + strlen(name) + sizeof " <- ");
        char *end = stpcpy(stpcpy(text.items + text.count, text.count ? " <- " : ""), name);
        text.count = (size_t)(end - text.items);
    }
    return text.items ?: must_strdup(FRAME_NAME_UNKNOWN);
}

static void send_hold(struct tracer *tracer, const struct placed_hold *placed)
{
    const struct profile *profile = tracer->profile;
    const struct hold *hold = placed->hold;
    const struct thread *holder = &profile->threads.items[hold->thread];
    AUTO_FREE char *thread = text_printable(profile_string(profile, holder->name));
    AUTO_FREE char *stack = stack_text(tracer, hold->stack);
    const struct trace_argument arguments[] = {
        {"thread", .text = thread},
        {"tid", .number = (uint32_t)holder->tid},
        {"stack", .text = stack},
        {"duration_ns", .number = hold->duration_ns},
        {"error_ns", .number = hold->error_ns},
        {"waiters", .number = hold->waiter_count},
        {"seen", .text = hold->began_earlier || hold->is_open ? "in part" : "whole"},
    };
    send_event(tracer, (struct trace_event){.kind = TRACE_HOLD,
                                            .name_id = intern_name(tracer, lock_name(profile, hold->lock)),
                                            .at_ns = placed->start_ns,
                                            .duration_ns = placed->end_ns - placed->start_ns,
                                            .flow_id = placed->flow_id,
                                            .arguments = arguments,
                                            .argument_count = COUNT_OF(arguments)});
}

static void send_locks(struct tracer *tracer)
{
    const struct placed_hold *previous = NULL;
    ARRAY_EACH(placed, &tracer->holds) {
        uint32_t lock = placed->hold->lock;
        if (!previous || previous->hold->lock != lock || previous->lane != placed->lane) {
            AUTO_FREE char *name = must_format("[lock %s]", lock_name(tracer->profile, lock));
            send_track(tracer, tracer->profile->locks.items[lock].pid, 0, name, true);
        }
        send_hold(tracer, placed);
        previous = placed;
    }
}

void trace_stream(const struct profile *profile, const struct view_options *options, const struct trace_sink *sink)
{
    struct tracer tracer = {.profile = profile, .options = options, .sink = sink, .last_made_up_id = FIRST_MADE_UP_ID};
    timeline_init(&tracer.timeline, profile, options);
    tracer.name_of_label = must_zalloc((tracer.timeline.view.labels.count + 1) * sizeof *tracer.name_of_label);
    place_holds(&tracer);
    find_wakes(&tracer);

    /* Locks come first, so that a flow starts before it ends in the file as well as in time. */
    send_locks(&tracer);
    ARRAY_EACH(track, &tracer.timeline.tracks) {
        send_thread(&tracer, track);
    }
    /* A thread that was woken needs a track even if it was never sampled. */
    ARRAY_EACH(wake, &tracer.wakes) {
        if (map_get(&tracer.unsent_wakes, wake->hold->successor - 1))
            send_thread(&tracer, &(struct track){.thread = &profile->threads.items[wake->hold->successor - 1]});
    }

    timeline_deinit(&tracer.timeline);
    interner_deinit(&tracer.names);
    map_deinit(&tracer.unsent_wakes);
    map_deinit(&tracer.used_tids);
    map_deinit(&tracer.named_pids);
    free(tracer.holds.items);
    free(tracer.wakes.items);
    free(tracer.name_of_label);
}
