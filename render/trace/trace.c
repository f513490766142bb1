#include "render/trace/trace.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "profile/names/frame_names.h"
#include "render/timeline.h"
#include "render/trace/trace_arrows.h"
#include "render/trace/trace_lanes.h"
#include "render/trace/trace_sender.h"
#include "render/trace/trace_words.h"

struct tracer {
    const struct profile *profile;
    const struct render_options *options;
    struct trace_sender sender;
    struct timeline timeline;
    struct frame_names names;

    placed_hold_list holds; /* By lock, lane and time. */
    struct arrows arrows;
    struct map unsent_arrows;      /* For each thread with no track yet: the index of its first end, plus one. */
    size_t next_arrow, arrows_end; /* The range of the arrows' ends still to be sent on the current track. */

    uint32_t *name_of_label; /* For each label of the view: its `name_id` plus one, or 0 if it has none yet. */
};

uint64_t trace_resolution_ns(const struct profile *profile)
{
    return ((profile->start_ns + profile->duration_ns) >> 50) + 1;
}

static int compare_holds(const void *first, const void *second)
{
    const struct placed_hold *a = first, *b = second;
    int order = COMPARE(a->hold->lock, b->hold->lock) ?: COMPARE(a->lane, b->lane);
    return order ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->hold, b->hold);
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

    AUTO_FREE ARRAY(const struct placed_hold *) lanes = {0}; /* The last hold of each. */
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
    ARRAY_SORT(&tracer->holds, compare_holds);
}

static void find_arrows(struct tracer *tracer)
{
    tracer->arrows = arrows_find(tracer->profile, &tracer->holds, tracer->options->trace.flow_id_base);
    for (size_t i = tracer->arrows.ends.count; i--;)
        map_put(&tracer->unsent_arrows, tracer->arrows.ends.items[i].thread, i + 1);
}

static void send_arrow_end(struct tracer *tracer, const struct arrow_end *end)
{
    const struct profile *profile = tracer->profile;
    struct trace_sender *sender = &tracer->sender;
    const struct thread *other = end->lock ? NULL : &profile->threads.items[end->other_thread];
    AUTO_FREE char *name =
        must_format("[%s %s]", end->leaves ? "wakes" : "woken by",
                    other ? sender_thread_title(sender, other) : profile_lock_name(profile, end->lock));
    if (other)
        ARRAY_PUSH(&sender->arguments, (struct trace_argument){"tid", TRACE_UNSIGNED, .number = (uint32_t)other->tid});
    if (other && end->via)
        ARRAY_PUSH(&sender->arguments, (struct trace_argument){"via", TRACE_TEXT, .text = wait_kind_name(end->via)});
    sender_send_event(sender, (struct trace_event){.kind = end->leaves ? TRACE_WAKER : TRACE_WAKE,
                                                   .name_id = sender_name(sender, name),
                                                   .category = other ? "wake" : NULL,
                                                   .at_ns = end->at_ns,
                                                   .flow_id = end->flow_id});
}

static void send_arrows_until(struct tracer *tracer, uint64_t until_ns)
{
    const struct arrow_end *ends = tracer->arrows.ends.items;
    for (; tracer->next_arrow < tracer->arrows_end && ends[tracer->next_arrow].at_ns <= until_ns; tracer->next_arrow++)
        send_arrow_end(tracer, &ends[tracer->next_arrow]);
}

/* Converts a time of the timeline to the profile's clock. Samples that are laid end to end can run past the end of a
 * trace_part, and are cut there, or the next part's frames would open inside them. */
static uint64_t true_time_ns(const struct tracer *tracer, uint64_t at_ns)
{
    uint64_t end_ns = tracer->profile->start_ns + tracer->profile->duration_ns;
    at_ns += tracer->timeline.origin_ns;
    return tracer->options->trace.is_part && at_ns > end_ns ? end_ns : at_ns;
}

static void send_frame(void *context, bool opens, uint32_t node, uint64_t at_ns)
{
    struct tracer *tracer = context;
    at_ns = true_time_ns(tracer, at_ns);
    send_arrows_until(tracer, at_ns);
    const struct view_label *label = view_node_label(&tracer->timeline.view, node);
    uint32_t *name = &tracer->name_of_label[label->first];
    if (!*name)
        *name = sender_name(&tracer->sender, label->text) + 1;
    sender_send_event(
        &tracer->sender,
        (struct trace_event){.kind = opens ? TRACE_BEGIN : TRACE_END, .name_id = *name - 1, .at_ns = at_ns});
}

/* The length of a slice cannot show bytes, so each sample of memory growth also gets an instant that has them. */
static void send_growth(void *context, const struct sample *sample, uint64_t at_ns)
{
    struct tracer *tracer = context;
    at_ns = true_time_ns(tracer, at_ns);
    send_arrows_until(tracer, at_ns);
    const struct trace_argument bytes = {TRACE_KEY_GROWTH, TRACE_REAL, .real = sample->weight};
    sender_send_event(&tracer->sender, (struct trace_event){.kind = TRACE_INSTANT,
                                                            .name_id = sender_name(&tracer->sender, "[grew]"),
                                                            .category = TRACE_OWN_CATEGORY,
                                                            .at_ns = at_ns,
                                                            .arguments = &bytes,
                                                            .argument_count = 1});
}

/* Spans and sampled frames do not nest in each other, so a thread that has both gets a second track for its frames. */
static void send_stack_track(struct tracer *tracer, const struct track *track)
{
    const struct thread *thread = track->thread;
    const char *title = sender_thread_title(&tracer->sender, thread);
    int32_t tid = thread->tid ?: thread->pid;
    int32_t real_tid = (int32_t)map_get(&tracer->sender.span_tids, lanes_owner(thread));
    if (!real_tid && tracer->options->trace.is_part && tid > 0)
        real_tid = tid;
    AUTO_FREE char *name = track->lock == LOCK_NONE
                               ? must_format("%s%s", title, real_tid ? " [stacks]" : "")
                               : must_format("%s holding %s", title, profile_lock_name(tracer->profile, track->lock));
    struct trace_track sent = {.kind = TRACK_STACKS, .pid = thread->pid, .tid = tid, .name = name};
    if (real_tid)
        sent = (struct trace_track){
            .kind = TRACK_SIDE_STACKS, .pid = thread->pid, .name = name, .real_tid = real_tid, .thread_name = title};
    sender_send_track(&tracer->sender, sent);
}

static void send_thread(struct tracer *tracer, const struct track *track)
{
    const struct profile *profile = tracer->profile;
    const struct thread *thread = track->thread;
    send_stack_track(tracer, track);

    uint32_t index = (uint32_t)(thread - profile->threads.items);
    size_t first = map_get(&tracer->unsent_arrows, index), count = tracer->arrows.ends.count;
    tracer->next_arrow = tracer->arrows_end = first ? first - 1 : count;
    while (tracer->arrows_end < count && tracer->arrows.ends.items[tracer->arrows_end].thread == index)
        tracer->arrows_end++;
    map_remove(&tracer->unsent_arrows, index);

    timeline_walk(&tracer->timeline, track, send_frame, mode_weighs_bytes(profile->mode) ? send_growth : NULL, tracer);
    send_arrows_until(tracer, UINT64_MAX);
}

/* "leaf <- caller <- root", so that the leaf is still shown when a viewer shortens the text. */
static char *stack_text(const struct tracer *tracer, uint32_t stack)
{
    const struct profile *profile = tracer->profile;
    ARRAY(char) text = {0};
    for (; stack != STACK_EMPTY; stack = profile->stacks.items[stack].caller) {
        AUTO_FREE char *name =
            frame_names_text(&tracer->names, profile->stacks.items[stack].frame, &tracer->options->view);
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
    AUTO_FREE char *task = text_printable(profile_string(profile, hold->task));
    const struct trace_argument arguments[] = {
        {"thread", TRACE_TEXT, .text = thread},
        {"tid", TRACE_UNSIGNED, .number = (uint32_t)holder->tid},
        {"stack", TRACE_TEXT, .text = stack},
        {"duration_ns", TRACE_UNSIGNED, .number = hold->duration_ns},
        {"error_ns", TRACE_UNSIGNED, .number = hold->error_ns},
        {"waiters", TRACE_UNSIGNED, .number = hold->waiter_count},
        {"seen", TRACE_TEXT, .text = hold->began_earlier || hold->is_open ? "in part" : "whole"},
        {"task", TRACE_TEXT, .text = task},
    };
    sender_send_event(
        &tracer->sender,
        (struct trace_event){.kind = TRACE_HOLD,
                             .name_id = sender_name(&tracer->sender, profile_lock_name(profile, hold->lock)),
                             .at_ns = placed->start_ns,
                             .duration_ns = placed->end_ns - placed->start_ns,
                             .flow_id = placed->flow_id,
                             .arguments = arguments,
                             .argument_count = COUNT_OF(arguments) - (hold->task == STRING_EMPTY)});
}

static void send_locks(struct tracer *tracer)
{
    const struct placed_hold *previous = NULL;
    ARRAY_EACH(placed, &tracer->holds) {
        uint32_t lock = placed->hold->lock;
        if (!previous || previous->hold->lock != lock || previous->lane != placed->lane) {
            AUTO_FREE char *name = must_format("[lock %s]", profile_lock_name(tracer->profile, lock));
            sender_send_track(&tracer->sender, (struct trace_track){.kind = TRACK_PROCESS,
                                                                    .pid = tracer->profile->locks.items[lock].pid,
                                                                    .name = name,
                                                                    .lane = placed->lane});
        }
        send_hold(tracer, placed);
        previous = placed;
    }
}

/* An import with no samples makes stacks from its spans. Writing those too would show each span twice. */
static bool are_stacks_made_of_spans(const struct profile *profile)
{
    for (uint32_t i = 0; i < interner_count(&profile->frames); i++) {
        if (strcmp(profile_string(profile, profile_frame(profile, i)->module), MODULE_OF_SPANS) != 0)
            return false;
    }
    return profile->spans.count && interner_count(&profile->frames);
}

void trace_stream(const struct profile *profile, const struct render_options *options, const struct trace_sink *sink)
{
    struct tracer tracer = {.profile = profile, .options = options};
    sender_init(&tracer.sender, profile, sink);
    timeline_init(&tracer.timeline, profile, &options->view);
    frame_names_init(&tracer.names, profile);
    if (are_stacks_made_of_spans(profile))
        tracer.timeline.tracks.count = 0;
    tracer.name_of_label = must_zalloc((tracer.timeline.view.labels.count + 1) * sizeof *tracer.name_of_label);
    place_holds(&tracer);
    find_arrows(&tracer);

    sender_send_spans(&tracer.sender);
    /* Locks come before stacks, so that a flow starts before it ends in the file as well as in time. */
    send_locks(&tracer);
    ARRAY_EACH(track, &tracer.timeline.tracks) {
        send_thread(&tracer, track);
    }
    /* A thread that was woken needs a track even if it was never sampled. */
    ARRAY_EACH(end, &tracer.arrows.ends) {
        if (map_get(&tracer.unsent_arrows, end->thread))
            send_thread(&tracer, &(struct track){.thread = &profile->threads.items[end->thread]});
    }
    sender_send_left_out(&tracer.sender, tracer.arrows.left_out, tracer.timeline.suspended.count);
    sender_send_counters(&tracer.sender);
    sender_send_lost(&tracer.sender, &options->trace);

    timeline_deinit(&tracer.timeline);
    frame_names_deinit(&tracer.names);
    sender_deinit(&tracer.sender);
    map_deinit(&tracer.unsent_arrows);
    free(tracer.holds.items);
    free(tracer.arrows.ends.items);
    free(tracer.name_of_label);
}
