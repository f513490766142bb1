#include "cmd/top/incidents.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "profile/analysis/holds.h"
#include "profile/names/frame_names.h"
#include "profile/thread_samples.h"
#include "render/report/locks_report.h"

/* How many have been taken, by the highest bit of their duration. */
struct quota {
    unsigned counts[64];
};

/* A frame of an incident that is yet to be named. */
struct unnamed_frame {
    size_t incident, depth;
    uint32_t frame; /* Among those of the totals. */
};

struct intake {
    struct incident_log *log;
    const struct profile *profile;
    struct function_totals *totals;
    uint64_t serial, wall_offset_ns;
    ARRAY(struct unnamed_frame) frames;
};

static bool quota_take(struct quota *quota, uint64_t duration_ns)
{
    return quota->counts[__builtin_clzll(duration_ns | 1)]++ < INCIDENTS_KEPT;
}

static void add(const struct intake *intake, struct incident incident, uint32_t name, uint32_t thread)
{
    const struct profile *profile = intake->profile;
    incident.serial = intake->serial;
    incident.wall_end_ns = incident.ts_ns + incident.duration_ns + intake->wall_offset_ns;
    incident.name = interner_keep(&intake->log->texts, profile_string(profile, name));
    incident.title = interner_keep(&intake->log->texts, incident.title ?: incident.name);
    incident.thread = interner_keep(&intake->log->texts, profile_string(profile, profile->threads.items[thread].name));
    incident.tid = profile->threads.items[thread].tid;
    ARRAY_PUSH(&intake->log->list, incident);
}

static void set_frames(struct intake *intake, size_t incident, const struct profile *profile, uint32_t stack)
{
    for (size_t i = 0; i < INCIDENT_FRAMES && stack != STACK_EMPTY; i++) {
        const struct stack_node *node = &profile->stacks.items[stack];
        uint32_t frame = function_totals_add_frame(intake->totals, profile, *profile_frame(profile, node->frame));
        ARRAY_PUSH(&intake->frames, (struct unnamed_frame){incident, i, frame});
        stack = node->caller;
    }
}

static void name_frames(const struct intake *intake, const struct view_options *view)
{
    if (!intake->frames.count)
        return;
    CLEANUP(frame_names_deinit) struct frame_names names;
    frame_names_init(&names, &intake->totals->seen);
    ARRAY_EACH(unnamed, &intake->frames) {
        struct incident *incident = &intake->log->list.items[unnamed->incident];
        AUTO_FREE char *text = frame_names_text(&names, unnamed->frame, view);
        AUTO_FREE char *function = frame_names_function(&names, unnamed->frame);
        incident->frames[unnamed->depth] = interner_keep(&intake->log->texts, text);
        incident->functions[unnamed->depth] = interner_keep(&intake->log->texts, function);
    }
}

static void add_holds(struct intake *intake, uint64_t shortest_ns)
{
    const struct profile *profile = intake->profile;
    struct quota quota = {0};
    for (size_t i = profile->holds.count; i--;) {
        const struct hold *hold = &profile->holds.items[i];
        if (hold->duration_ns < shortest_ns || !quota_take(&quota, hold->duration_ns))
            continue;
        struct incident incident = {
            .ts_ns = hold->ts_ns,
            .duration_ns = hold->duration_ns,
            .error_ns = hold->error_ns,
            .title = locks_name(profile, hold->lock),
            .evidence = hold_evidence(profile, hold),
            .task = hold->task ? interner_keep(&intake->log->texts, profile_string(profile, hold->task)) : NULL,
            .state = hold_state_name(hold),
            .is_hold = true,
            .is_partial = hold->began_earlier || hold->is_open};
        set_frames(intake, intake->log->list.count, profile, hold->stack);
        add(intake, incident, profile->locks.items[hold->lock].name, hold->thread);
    }
}

static uint32_t commonest_stack(const struct profile *past, const struct thread_samples *groups,
                                const struct incident *span)
{
    CLEANUP(map_deinit) struct map weights = {0};
    uint32_t commonest = STACK_EMPTY;
    for (size_t thread = 0; thread < past->threads.count; thread++) {
        if (past->threads.items[thread].tid != span->tid)
            continue;
        for (uint32_t i = groups->starts[thread]; i < groups->starts[thread + 1]; i++) {
            const struct sample *sample = &past->samples.items[groups->indices[i]];
            if (sample->ts_ns < span->ts_ns || sample->ts_ns > span->ts_ns + span->duration_ns || sample->weight < 1)
                continue;
            uint64_t weight = map_get(&weights, sample->stack) + (uint64_t)sample->weight;
            if (weight > map_get(&weights, commonest))
                commonest = sample->stack;
            map_put(&weights, sample->stack, weight);
        }
    }
    return commonest;
}

static void add_spans(struct intake *intake, struct window *window, uint64_t shortest_ns)
{
    const struct profile *profile = intake->profile;
    __auto_type list = &intake->log->list;
    size_t first = list->count;
    uint64_t from_ns = UINT64_MAX;
    struct quota quota = {0};
    for (size_t i = profile->spans.count; i--;) {
        const struct program_span *span = &profile->spans.items[i];
        if (span->duration_ns < shortest_ns || !quota_take(&quota, span->duration_ns))
            continue;
        struct incident incident = {
            .ts_ns = span->ts_ns, .duration_ns = span->duration_ns, .is_partial = span->is_open};
        add(intake, incident, span->label.name, span->thread);
        from_ns = MIN(from_ns, span->ts_ns);
    }
    if (first == list->count)
        return;
    /* Most of a span's samples may be in earlier segments. */
    CLEANUP(profile_deinit) struct profile past;
    window_extract(window, from_ns, profile->start_ns + profile->duration_ns, true, &past);
    CLEANUP(thread_samples_deinit) struct thread_samples groups;
    thread_samples_init(&groups, &past);
    for (size_t i = first; i < list->count; i++)
        set_frames(intake, i, &past, commonest_stack(&past, &groups, &list->items[i]));
}

static int compare_latest_first(const void *first, const void *second)
{
    const struct incident *a = first, *b = second;
    return COMPARE(b->ts_ns + b->duration_ns, a->ts_ns + a->duration_ns) ?: COMPARE(a->ts_ns, b->ts_ns);
}

struct incident_log incident_log_copy(const struct incident_log *log)
{
    struct incident_log copy = {0};
    struct quota quota = {0};
    ARRAY_EACH(original, &log->list) {
        if (!quota_take(&quota, original->duration_ns))
            continue;
        struct incident incident = *original;
        incident.name = interner_keep(&copy.texts, incident.name);
        incident.title = interner_keep(&copy.texts, incident.title);
        incident.thread = interner_keep(&copy.texts, incident.thread);
        incident.task = interner_keep(&copy.texts, incident.task);
        for (size_t i = 0; i < INCIDENT_FRAMES; i++) {
            incident.frames[i] = interner_keep(&copy.texts, incident.frames[i]);
            incident.functions[i] = interner_keep(&copy.texts, incident.functions[i]);
        }
        ARRAY_PUSH(&copy.list, incident);
    }
    return copy;
}

void incident_log_add(struct incident_log *log, const struct segment *segment, struct window *window,
                      uint64_t shortest_ns, struct function_totals *totals, const struct view_options *view)
{
    const struct profile *profile = &segment->profile;
    if (!incidents_count(profile, shortest_ns))
        return;
    struct intake intake = {log, profile, totals, segment->serial,
                            .wall_offset_ns = clock_read_ns(CLOCK_REALTIME) - clock_now_ns()};
    add_holds(&intake, shortest_ns);
    add_spans(&intake, window, shortest_ns);
    name_frames(&intake, view);
    free(intake.frames.items);
    ARRAY_SORT(&log->list, compare_latest_first);
    /* A copy has only the latest, and only their texts. */
    struct incident_log latest = incident_log_copy(log);
    incident_log_deinit(log);
    *log = latest;
}

void incident_log_deinit(struct incident_log *log)
{
    free(log->list.items);
    interner_deinit(&log->texts);
    *log = (struct incident_log){0};
}

uint64_t incidents_count(const struct profile *profile, uint64_t shortest_ns)
{
    return ARRAY_SUM(uint64_t, hold, &profile->holds, hold->duration_ns >= shortest_ns) +
           ARRAY_SUM(uint64_t, span, &profile->spans, span->duration_ns >= shortest_ns);
}
