#include "sampler/capture/thread_reader.h"

#include "base/memory.h"
#include "symbolize/remote_memory.h"

static void read_or_clear(pid_t tid, uint64_t address, void *buffer, size_t size)
{
    if (!remote_read(tid, address, buffer, size))
        memset(buffer, 0, size);
}

#define GO_READ(thread, address, pointer) read_or_clear((pid_t)(thread)->tid, address, pointer, sizeof *(pointer))
#include "bpf/goroutines.h"

struct runtime_reading thread_reader_begin(struct thread_reader *reader, struct backend_context *context)
{
    /* The pipeline forgets code that has not been sent for long. */
    uint64_t recall_ns = context->sampling->recall_ns;
    if (recall_ns && clock_now_ns() > reader->cleared_ns + recall_ns) {
        reader->cleared_ns = clock_now_ns();
        map_deinit(&reader->sent_code);
    }
    return (struct runtime_reading){&reader->cache, &reader->sent_code, &context->queue,
                                    .reads_locals = context->stacks->reads_locals};
}

void thread_reader_fill_gaps(struct backend_context *context, const struct followed_process *process,
                             struct event *event)
{
    struct capture *capture = &event->capture;
    if (capture->runtime.missing_address)
        remote_read(process->reader_tid, capture->runtime.missing_address, &(uint64_t){0}, sizeof(uint64_t));
    if (!ARRAY_ANY(item, &capture->runtime_items, runtime_item_is_unread(item)))
        return;
    CLEANUP(thread_reader_deinit) struct thread_reader reader = {0};
    struct runtime_reading reading = thread_reader_begin(&reader, context);
    process->runtime.binary->runtime->name_unread_code(&process->runtime, &reading, event, process->reader_tid);
}

static size_t read_range(pid_t tid, uint64_t start, uint64_t end, struct stack_copy *copy)
{
    size_t size = remote_read_some(tid, start, stack_copy_reserve(copy, end - start), end - start);
    if (size)
        stack_copy_commit(copy, start, size);
    return size;
}

static void read_up_to(struct event *event, uint64_t stack_pointer, uint64_t top)
{
    uint64_t end = stack_copy_end(stack_pointer, top);
    if (!read_range(event->tid, stack_pointer - STACK_RED_ZONE_SIZE, end, &event->capture.stack))
        read_range(event->tid, stack_pointer, end, &event->capture.stack);
}

static void read_stack_from(struct event *event, const struct go_thread *thread, uint64_t stack_pointer)
{
    struct stack_copy *copy = &event->capture.stack;
    struct go_stacks go = {0};
    bool is_go = go_slot_is_known(&thread->slot) && thread->pthread && go_find_stacks(thread, stack_pointer, &go);
    copy->goroutine = go.goroutine;
    copy->top =
        is_go ? go.top : stack_top_of(stack_pointer, thread->stack_start, thread->pthread, (int)thread->is_main);
    read_up_to(event, stack_pointer, copy->top);
    if (go.other_start)
        read_up_to(event, go.other_start, go.other_top);
}

void thread_reader_read(struct thread_reader *reader, struct backend_context *context, struct event *event,
                        uint64_t stack_start, uint64_t *runtime_state)
{
    struct capture *capture = &event->capture;
    if (capture->whereabouts != IN_PROGRAM)
        return;
    struct followed_process *process = followed_find(&context->followed, event->pid);
    if (process->runtime.binary && capture->pthread) {
        struct runtime_reading reading = thread_reader_begin(reader, context);
        reading.wants_guards = claims_are_wanted(&process->locks);
        process->runtime.binary->runtime->read_thread(&process->runtime, &reading, event, stack_start, runtime_state);
        capture->runtime_state = *runtime_state;
    }
    if (mode_trigger(context->sampling->mode) != TRIGGER_CPU_TIMER) {
        lock_table_read_thread(&process->locks, &process->runtime, event);
        claims_read_thread(&process->locks, &process->runtime, event);
    }
    task_sampler_place(context, process, event);
    if (!capture->wait_kind && backend_explains_waits(context))
        capture->wait_kind = wait_kinds_read(&context->wait_kinds, event->tid, capture);
    if (capture->runtime.has_frames && !context->stacks->native)
        return;
    struct go_thread thread = {process->go, capture->pthread, stack_start, (uint32_t)event->tid,
                               event->tid == event->pid};
    read_stack_from(event, &thread, capture->registers.values[REGISTER_SP]);
    uint64_t interrupted;
    if (arch_find_interrupted_stack(&capture->stack, &interrupted))
        read_stack_from(event, &thread, interrupted);
}

void thread_reader_deinit(struct thread_reader *reader)
{
    remote_cache_deinit(&reader->cache);
    map_deinit(&reader->sent_code);
}
