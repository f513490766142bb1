#include "sampler/sources/sdk/stream.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "sampler/pipeline/thread_naming.h"

enum {
    MAX_TID = 1 << 22,
    MAX_THREAD_COUNT = 1 << 20
};

static bool is_text(struct cursor view, const char *text)
{
    return cursor_left(view) == strlen(text) && (!cursor_left(view) || memcmp(view.next, text, cursor_left(view)) == 0);
}

/* A thread that has gone is known only if it was sampled. */
static pid_t find_outer_tid(struct inner_tids *tids, const struct process_image *image, uint32_t inner_tid,
                            uint64_t ts_ns)
{
    if (!map_get(&tids->outer, inner_tid) && tids->read_ns < ts_ns) {
        MAP_EACH(entry, &image->threads) {
            const struct known_thread *thread = entry->pointer;
            if (thread->inner_tid && entry->key && !map_get(&tids->outer, (uint64_t)thread->inner_tid))
                map_put(&tids->outer, (uint64_t)thread->inner_tid, entry->key);
        }
    }
    return inner_tids_find(tids, image->pid, inner_tid, ts_ns);
}

/* 0 if there is no room for another thread. */
static pid_t find_tid(struct stream *stream, struct process_image *image, uint32_t inner_tid, uint64_t ts_ns)
{
    struct profile *profile = stream->context->profile;
    pid_t tid = stream->origin.has_own_pids ? find_outer_tid(&stream->tids, image, inner_tid, ts_ns) : (pid_t)inner_tid;
    if (!tid) {
        tid = (pid_t)inner_tid;
        map_put(&stream->tids.outer, inner_tid, inner_tid);
        profile_add_note(profile,
                         "Threads that ended before perfspy saw them have the ids of their own PID namespace.");
    }
    if (MAX(profile->threads.count, image->threads.count) >= MAX_THREAD_COUNT &&
        !map_get(&image->threads, (uint64_t)tid))
        return 0;
    process_image_meet_thread(image, tid)->inner_tid = (pid_t)inner_tid;
    return tid;
}

/* False if its events are to be left out. */
static bool find_thread(struct stream *stream, struct process_image *image, uint32_t inner_tid, uint64_t ts_ns,
                        uint32_t *entry)
{
    pid_t tid = find_tid(stream, image, inner_tid, ts_ns);
    stream->context->profile->lost_events += !tid;
    return tid && thread_naming_find_entry(stream->context->processes, image, tid, ts_ns, entry);
}

static void name_thread(struct stream *stream, struct process_image *image, const struct wire_record *record)
{
    pid_t tid = find_tid(stream, image, record->tid, record->ts_ns);
    if (!tid || !cursor_left(record->name))
        return;
    struct known_thread *thread = process_image_thread(image, tid);
    bool is_kernels = is_text(record->category, PERFSPY_WIRE_KERNEL_NAME);
    if (is_kernels && thread->has_own_name)
        return;
    thread->has_own_name = !is_kernels;
    thread->kernel_name[0] = '\0';
    thread_naming_rename(stream->context->processes, image, tid, intake_name(stream->intake, record->name));
}

static bool has_name(const struct stream *stream, const struct event_label *label)
{
    if (label->name != STRING_EMPTY)
        return true;
    stream->context->profile->lost_events++;
    profile_add_passing_note(stream->context->profile, "Events with an empty name are left out, and counted as lost.");
    return false;
}

/* `end` is NULL for a span that was not seen to end. */
static void end_span(struct stream *stream, struct process_image *image, struct span_stack *stack,
                     const struct wire_record *end, uint64_t end_ns)
{
    const struct open_span *open = &stack->spans.items[stack->spans.count - 1];
    struct program_span span = {.ts_ns = open->ts_ns,
                                .duration_ns = MAX(end_ns, open->ts_ns) - open->ts_ns,
                                .label = open->label,
                                .task = stack->task,
                                .is_open = !end,
                                .has_memory = end && end->has_resident && open->resident_bytes >= 0};
    if (span.has_memory)
        span.memory_bytes = end->resident_bytes - open->resident_bytes;
    if (end)
        intake_read_arguments(stream->intake, end, &stack->arguments);
    size_t count = stack->arguments.count - open->label.first_argument;
    const struct argument *arguments = count ? &stack->arguments.items[open->label.first_argument] : NULL;
    if (has_name(stream, &span.label) && find_thread(stream, image, open->tid, open->ts_ns, &span.thread) &&
        intake_admit(stream->intake, sizeof span, arguments, count, &span.label))
        ARRAY_PUSH(&stream->context->profile->spans, span);
    open_spans_pop(&stream->open, stack);
}

static bool admit(struct stream *stream, const struct wire_record *record, size_t size, struct event_label *label)
{
    *label = intake_label(stream->intake, record);
    stream->arguments.count = 0;
    intake_read_arguments(stream->intake, record, &stream->arguments);
    return has_name(stream, label) &&
           intake_admit(stream->intake, size, stream->arguments.items, stream->arguments.count, label);
}

static void add_to_stack(struct stream *stream, struct process_image *image, const struct wire_record *record)
{
    struct profile *profile = stream->context->profile;
    struct span_stack *stack = open_spans_find(&stream->open, stream->intake, record);
    if (!stack) {
        profile->lost_events++;
    } else if (record->type == PERFSPY_WIRE_BEGIN) {
        profile->lost_events += !open_spans_push(&stream->open, stack, stream->intake, record);
    } else if (record->type == PERFSPY_WIRE_INSTANT) {
        struct program_span span = {.ts_ns = record->ts_ns, .task = stack->task, .is_instant = true};
        if (find_thread(stream, image, record->tid, record->ts_ns, &span.thread) &&
            admit(stream, record, sizeof span, &span.label))
            ARRAY_PUSH(&profile->spans, span);
    } else if (stack->unkept_depth) {
        stack->unkept_depth--;
    } else if (stack->spans.count) {
        end_span(stream, image, stack, record, record->ts_ns);
    }
}

static void add_flow_point(struct stream *stream, struct process_image *image, const struct wire_record *record)
{
    struct flow_point point = {
        .ts_ns = record->ts_ns, .id = record->flow, .phase = FLOW_START + record->type - PERFSPY_WIRE_FLOW_START};
    if (find_thread(stream, image, record->tid, record->ts_ns, &point.thread) &&
        admit(stream, record, sizeof point, &point.label))
        ARRAY_PUSH(&stream->context->profile->flows, point);
}

static void add_counter_value(struct stream *stream, const struct wire_record *record)
{
    struct counter_value value = {.ts_ns = record->ts_ns, .value = record->value, .pid = stream->origin.pid};
    if (!isfinite(value.value))
        stream->context->profile->lost_events++;
    else if (admit(stream, record, sizeof value, &value.label))
        ARRAY_PUSH(&stream->context->profile->counters, value);
}

static void end_thread(struct stream *stream, struct process_image *image, const struct wire_record *record)
{
    struct span_stack *stack = map_get_pointer(&stream->open.threads, record->tid);
    while (stack && stack->spans.count)
        end_span(stream, image, stack, NULL, record->ts_ns);
}

static void mark_traced(struct source_context *context, struct cursor pattern)
{
    const struct trace_options *trace = context->trace;
    for (size_t i = 0; i < trace->pattern_count; i++)
        context->is_traced[i] |= is_text(pattern, trace->patterns[i]);
}

/* The SDK says so before its first event, but what the uprobes saw later may have been read first. */
static void take_over_qt(struct source_context *context, struct process_image *image)
{
    struct profile *profile = context->profile;
    context->has_qt_by_sdk = true;
    if (TAKE_VALUE(image->has_qt_by_sdk, true) || !context->probes_qt)
        return;
    uint32_t category = profile_add_string(profile, CATEGORY_QT_EVENT);
    ARRAY_KEEP(span, &profile->spans,
               span->label.category != category || span->ts_ns < image->program_ns ||
                   profile->threads.items[span->thread].pid != image->pid);
}

static void add_record(struct stream *stream, struct process_image *image, const struct wire_record *record)
{
    switch (record->type) {
    case PERFSPY_WIRE_BEGIN:
    case PERFSPY_WIRE_END:
    case PERFSPY_WIRE_INSTANT:
        add_to_stack(stream, image, record);
        break;
    case PERFSPY_WIRE_COUNTER:
        add_counter_value(stream, record);
        break;
    case PERFSPY_WIRE_FLOW_START:
    case PERFSPY_WIRE_FLOW_STEP:
    case PERFSPY_WIRE_FLOW_END:
        add_flow_point(stream, image, record);
        break;
    case PERFSPY_WIRE_THREAD_NAME:
        name_thread(stream, image, record);
        break;
    case PERFSPY_WIRE_THREAD_EXIT:
        end_thread(stream, image, record);
        break;
    case PERFSPY_WIRE_NOTE:
        intake_add_note(stream->intake, record->name);
        break;
    case PERFSPY_WIRE_TRACED:
        mark_traced(stream->context, record->name);
        if (is_text(record->name, PERFSPY_WIRE_QT_REQUEST))
            take_over_qt(stream->context, image);
        break;
    }
}

static bool is_sound(const struct wire_record *record, const struct batch *batch)
{
    if (record->is_damaged || !record->type || record->ts_ns > batch->to_ns)
        return false;
    bool needs_thread = record->type < PERFSPY_WIRE_NOTE && record->type != PERFSPY_WIRE_COUNTER;
    return !needs_thread || (record->tid && record->tid <= MAX_TID);
}

void stream_read(struct stream *stream, struct process_image *image, const struct batch *batch, uint64_t end_ns)
{
    struct profile *profile = stream->context->profile;
    struct cursor bytes = cursor_of(batch->bytes.items, batch->bytes.count);
    bool has_damage = false;
    profile->lost_events += batch->lost_count;
    if (batch->lost_count)
        stream->loss_ns = batch->to_ns;
    for (struct wire_record record; wire_record_next(&bytes, &record);) {
        bool is_timeless = !record.ts_ns;
        record.ts_ns -= (uint64_t)stream->origin.clock_offset_ns;
        bool is_inside = record.ts_ns >= batch->from_ns && record.ts_ns <= end_ns;
        if (record.type == PERFSPY_WIRE_GAP && !record.is_damaged) {
            if (is_inside || is_timeless)
                profile->lost_events += open_spans_void(&stream->open, record.tid);
        } else if (!is_sound(&record, batch)) {
            /* What is missing may have been a span's beginning or end, and later ones would pair up wrongly. */
            profile->lost_events += 1 + open_spans_void(&stream->open, 0);
            has_damage = true;
        } else if (is_inside || record.type == PERFSPY_WIRE_THREAD_NAME) {
            add_record(stream, image, &record);
        }
    }
    if (has_damage)
        profile_add_passing_note(profile, "A program's buffer had damaged events, which are counted as lost.");
}

static void interrupt_stacks(struct stream *stream, struct process_image *image, const struct map *stacks,
                             uint64_t ts_ns)
{
    MAP_EACH(entry, stacks) {
        struct span_stack *stack = entry->pointer;
        /* An end may be among what was dropped, with nothing written since to say so. */
        while (stack->spans.count && stack->spans.items[stack->spans.count - 1].ts_ns > stream->loss_ns)
            end_span(stream, image, stack, NULL, ts_ns);
    }
}

void stream_interrupt(struct stream *stream, struct process_image *image, uint64_t ts_ns)
{
    interrupt_stacks(stream, image, &stream->open.threads, ts_ns);
    interrupt_stacks(stream, image, &stream->open.tasks, ts_ns);
    stream->context->profile->lost_events += open_spans_void(&stream->open, 0);
}

void stream_deinit(struct stream *stream)
{
    open_spans_deinit(&stream->open);
    inner_tids_deinit(&stream->tids);
    free(stream->arguments.items);
}
