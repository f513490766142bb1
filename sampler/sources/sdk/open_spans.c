#include "sampler/sources/sdk/open_spans.h"

#include "base/memory.h"

enum {
    MAX_SIZE = 64 << 20,
    MAX_STACK_COUNT = 1 << 18,
    SWEEP_INTERVAL = 1 << 14,
    MAX_TASK = (1 << 29) - 1
};

static void free_stack(struct span_stack *stack)
{
    free(stack->spans.items);
    free(stack->arguments.items);
    free(stack);
}

static bool is_busy(const struct span_stack *stack)
{
    return stack->spans.count || stack->unkept_depth;
}

void open_spans_deinit(struct open_spans *open)
{
    MAP_FREE(&open->threads, free_stack);
    MAP_FREE(&open->tasks, free_stack);
    *open = (struct open_spans){0};
}

struct span_stack *open_spans_find(struct open_spans *open, struct intake *intake, const struct wire_record *record)
{
    struct map *stacks = record->task ? &open->tasks : &open->threads;
    uint64_t key = record->task ?: record->tid;
    struct span_stack *stack = map_get_pointer(stacks, key);
    if (stack)
        return stack;
    /* Nothing tells us when a task has ended. One that comes back after this gets another number. */
    if (++open->miss_count % SWEEP_INTERVAL == 0)
        MAP_KEEP(entry, stacks, is_busy(entry->pointer), free_stack);
    if (stacks->count >= MAX_STACK_COUNT)
        return NULL;
    stack = must_zalloc(sizeof *stack);
    if (record->task)
        stack->task = intake->last_task = intake->last_task % MAX_TASK + 1;
    map_put_pointer(stacks, key, stack);
    return stack;
}

static size_t size_of(const struct open_span *span)
{
    return sizeof *span + span->label.argument_count * sizeof(struct argument);
}

bool open_spans_push(struct open_spans *open, struct span_stack *stack, struct intake *intake,
                     const struct wire_record *record)
{
    if (open->size >= MAX_SIZE || stack->unkept_depth) {
        stack->unkept_depth++;
        return false;
    }
    struct open_span span = {record->ts_ns, intake_label(intake, record),
                             record->has_resident ? record->resident_bytes : -1, record->tid};
    span.label.first_argument = (uint32_t)stack->arguments.count;
    intake_read_arguments(intake, record, &stack->arguments);
    span.label.argument_count = (uint32_t)stack->arguments.count - span.label.first_argument;
    ARRAY_PUSH(&stack->spans, span);
    open->size += size_of(&span);
    return true;
}

void open_spans_pop(struct open_spans *open, struct span_stack *stack)
{
    const struct open_span *span = &stack->spans.items[--stack->spans.count];
    stack->arguments.count = span->label.first_argument;
    open->size -= size_of(span);
}

static size_t void_stack(struct open_spans *open, struct span_stack *stack)
{
    size_t count = stack->spans.count;
    while (stack->spans.count)
        open_spans_pop(open, stack);
    stack->unkept_depth = 0;
    return count;
}

size_t open_spans_void(struct open_spans *open, uint32_t tid)
{
    size_t count = 0;
    MAP_EACH(entry, &open->tasks) {
        struct span_stack *stack = entry->pointer;
        if (!tid || (stack->spans.count && stack->spans.items[stack->spans.count - 1].tid == tid))
            count += void_stack(open, stack);
    }
    if (tid) {
        struct span_stack *stack = map_get_pointer(&open->threads, tid);
        return count + (stack ? void_stack(open, stack) : 0);
    }
    MAP_EACH(entry, &open->threads) {
        count += void_stack(open, entry->pointer);
    }
    open_spans_deinit(open);
    return count;
}

static void renumber_stacks(struct map *stacks, struct copier *copier)
{
    MAP_KEEP(entry, stacks, is_busy(entry->pointer), free_stack);
    MAP_EACH(entry, stacks) {
        struct span_stack *stack = entry->pointer;
        ARRAY_EACH(span, &stack->spans) {
            copier_rename_label(copier, &span->label);
        }
        ARRAY_EACH(argument, &stack->arguments) {
            copier_rename_argument(copier, argument);
        }
    }
}

void open_spans_renumber(struct open_spans *open, struct copier *copier)
{
    renumber_stacks(&open->threads, copier);
    renumber_stacks(&open->tasks, copier);
}
