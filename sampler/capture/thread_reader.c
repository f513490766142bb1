#include "sampler/capture/thread_reader.h"

#include <string.h>

#include "base/memory.h"
#include "symbolize/remote_memory.h"

struct python_walker {
    struct python_walk walk;
    struct thread_reader *reader;
    struct backend_context *context;
    const struct python_target *python;
    struct event *event;
};

#define WALKER_FUNCTION static
#define WALKER_LARGE_FUNCTION static
#define WALKER_REPEAT(count, step, walker) \
    for (__u32 loop_index = 0; loop_index < (count) && !(step)(loop_index, &(walker)); loop_index++) { \
    }

static bool walker_read(struct python_walker *walker, __u64 address, void *buffer, size_t size)
{
    return remote_cache_read(&walker->reader->cache, address, buffer, size);
}

static void walker_emit(struct python_walker *walker, enum python_item_kind kind, __u64 value, __s32 offset)
{
    struct capture *capture = &walker->event->capture;
    capture_add_python_item(capture, &(struct python_item){value, offset, kind});
    if (kind == PYTHON_FRAME && value & 1 && walker->context->options->reads_locals) {
        python_local_list locals = {0};
        python_read_locals(&walker->python->interpreter, walker->event->tid, walker->walk.frame, &locals);
        ARRAY_PUSH(&capture->python_locals, locals);
    }
}

static bool walker_keep_code(struct python_walker *walker)
{
    const struct python_code *code = &walker->walk.code;
    if (map_get(&walker->reader->sent_code, code->fingerprint))
        return true;
    struct event *event = event_new(EVENT_PYTHON_CODE, 0, walker->event->pid, walker->event->tid);
    struct copied_code *copy = &event->code;
    copy->header = *code;
    for (const struct python_part *part = code->parts; part < code->parts + PYTHON_PART_COUNT; part++) {
        ARRAY_RESERVE(&copy->bytes, copy->bytes.count + part->size + 1);
        if (!walker_read(walker, part->address, copy->bytes.items + copy->bytes.count, part->size)) {
            event_free(event);
            return false;
        }
        copy->bytes.count += part->size;
    }
    event_queue_push(&walker->context->queue, event);
    map_put(&walker->reader->sent_code, code->fingerprint, true);
    return true;
}

#include "bpf/runtimes/python/walk.h"

static void begin_walk(struct python_walker *walker)
{
    /* The pipeline forgets code that has not been sent for long. */
    uint64_t recall_ns = walker->context->options->recall_ns;
    if (recall_ns && clock_now_ns() > walker->reader->cleared_ns + recall_ns) {
        walker->reader->cleared_ns = clock_now_ns();
        map_deinit(&walker->reader->sent_code);
    }
    walker->walk.layout = walker->python->interpreter.layout;
}

static void read_python_frames(struct python_walker *walker, uint64_t stack_start, uint64_t *python_thread)
{
    struct capture *capture = &walker->event->capture;
    walker->walk = (struct python_walk){
        .runtime = walker->python->runtime_address,
        .thread_pointer = capture->thread_pointer,
        .stack_pointer = capture->registers.values[REGISTER_SP],
        .stack_start = stack_start,
        .inner_tid = (__u32)capture->inner_tid,
        .thread = *python_thread,
    };
    memcpy(walker->walk.registers, capture->registers.values, sizeof walker->walk.registers);
    begin_walk(walker);
    remote_cache_begin(&walker->reader->cache, walker->event->tid);
    python_walk_thread(walker);
    capture->python = walker->walk.result;
    *python_thread = walker->walk.thread;
}

/* Code whose names are paged out is old, so it is all but sure to be there still. */
static void name_unread_code(struct python_walker *walker, pid_t reader_tid, struct python_item *item)
{
    if (!walker->walk.layout.minor) {
        begin_walk(walker);
        remote_cache_begin(&walker->reader->cache, reader_tid);
    }
    if (look_at_code(walker, item->value & PYTHON_ADDRESS_MASK) && unread_code(walker) == item->value)
        item->value = fingerprint_code(walker);
}

void thread_reader_fill_gaps(struct backend_context *context, const struct followed_process *process,
                             struct event *event)
{
    struct capture *capture = &event->capture;
    if (!process->python.runtime_address)
        return;
    if (capture->python.missing_address)
        remote_read(process->reader_tid, capture->python.missing_address, &(uint64_t){0}, sizeof(uint64_t));
    CLEANUP(thread_reader_deinit) struct thread_reader reader = {0};
    struct python_walker walker = {.reader = &reader, .context = context, .python = &process->python, .event = event};
    ARRAY_EACH(item, &capture->python_items) {
        if (item->kind == PYTHON_FRAME && item->value && !(item->value & 1))
            name_unread_code(&walker, process->reader_tid, item);
    }
}

static size_t read_range(pid_t tid, uint64_t start, uint64_t end, struct stack_copy *copy)
{
    size_t size = remote_read_some(tid, start, stack_copy_reserve(copy, end - start), end - start);
    if (size)
        stack_copy_commit(copy, start, size);
    return size;
}

static void read_stack_from(struct event *event, uint64_t stack_start, uint64_t stack_pointer)
{
    struct stack_copy *copy = &event->capture.stack;
    copy->top = stack_top_of(stack_pointer, stack_start, event->capture.thread_pointer, event->tid == event->pid);
    uint64_t end = stack_copy_end(stack_pointer, copy->top);
    if (!read_range(event->tid, stack_pointer - STACK_RED_ZONE_SIZE, end, copy))
        read_range(event->tid, stack_pointer, end, copy);
}

void thread_reader_read(struct thread_reader *reader, struct backend_context *context, struct event *event,
                        uint64_t stack_start, uint64_t *python_thread)
{
    struct capture *capture = &event->capture;
    if (capture->whereabouts != IN_PROGRAM)
        return;
    struct followed_process *process = followed_find(&context->followed, event->pid);
    const struct python_target *python = &process->python;
    if (python->runtime_address && capture->thread_pointer)
        read_python_frames(
            &(struct python_walker){.reader = reader, .context = context, .python = python, .event = event},
            stack_start, python_thread);
    if (mode_trigger(context->options->mode) != TRIGGER_CPU_TIMER) {
        lock_table_read_thread(&process->locks, python, event);
    }
    if (capture->python.has_frames && !context->options->native)
        return;
    read_stack_from(event, stack_start, capture->registers.values[REGISTER_SP]);
    uint64_t interrupted;
    if (arch_find_interrupted_stack(&capture->stack, &interrupted))
        read_stack_from(event, stack_start, interrupted);
}

void thread_reader_deinit(struct thread_reader *reader)
{
    remote_cache_deinit(&reader->cache);
    map_deinit(&reader->sent_code);
}
