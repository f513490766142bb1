/* Runs the walk of bpf/runtimes/python/ in user space. */
#include <string.h>

#include "sampler/event_queue.h"
#include "sampler/runtimes/python/python.h"
#include "symbolize/runtimes/python/builds.h"
#include "symbolize/runtimes/python/locals.h"

struct python_walker {
    struct python_walk walk;
    const struct runtime_reading *reading;
    const struct python_interpreter *interpreter;
    struct event *event;
};

#define WALKER_FUNCTION static
#define WALKER_LARGE_FUNCTION static
#define WALKER_REPEAT(count, step, walker) \
    for (__u32 loop_index = 0; loop_index < (count) && !(step)(loop_index, &(walker)); loop_index++) { \
    }

static bool walker_read(struct python_walker *walker, __u64 address, void *buffer, size_t size)
{
    return remote_cache_read(walker->reading->memory, address, buffer, size);
}

static void walker_emit(struct python_walker *walker, enum runtime_item_kind kind, __u64 value, __s32 offset)
{
    struct capture *capture = &walker->event->capture;
    capture_add_runtime_item(capture, &(struct runtime_item){value, offset, kind});
    if (kind == ITEM_FRAME && value & 1 && walker->reading->reads_locals) {
        local_list locals = {0};
        python_read_locals(walker->interpreter, walker->event->tid, walker->walk.frame, &locals);
        ARRAY_PUSH(&capture->locals, locals);
    }
}

static bool walker_keep_code(struct python_walker *walker)
{
    const struct runtime_code *code = &walker->walk.code;
    if (map_get(walker->reading->sent_code, code->fingerprint))
        return true;
    struct event *event = event_new(EVENT_RUNTIME_CODE, 0, walker->event->pid, walker->event->tid);
    struct copied_code *copy = &event->code;
    copy->header = *code;
    for (const struct code_part *part = code->parts; part < code->parts + CODE_PART_COUNT; part++) {
        ARRAY_RESERVE(&copy->bytes, copy->bytes.count + part->size + 1);
        if (!walker_read(walker, part->address, copy->bytes.items + copy->bytes.count, part->size)) {
            event_free(event);
            return false;
        }
        copy->bytes.count += part->size;
    }
    event_queue_push(walker->reading->queue, event);
    map_put(walker->reading->sent_code, code->fingerprint, true);
    return true;
}

#include "bpf/runtimes/python/walk.h"

void python_read_thread(const struct runtime_instance *instance, const struct runtime_reading *reading,
                        struct event *event, uint64_t stack_start, uint64_t *state)
{
    struct capture *capture = &event->capture;
    const struct python_interpreter *interpreter = python_interpreter_of(instance);
    struct python_walker walker = {
        .walk = {.layout = interpreter->layout,
                 .runtime = python_runtime_address(instance),
                 .pthread = capture->pthread,
                 .stack_pointer = capture->registers.values[REGISTER_SP],
                 .stack_start = stack_start,
                 .inner_tid = (__u32)capture->inner_tid,
                 .wants_guards = reading->wants_guards,
                 .thread = *state},
        .reading = reading,
        .interpreter = interpreter,
        .event = event,
    };
    memcpy(walker.walk.registers, capture->registers.values, sizeof walker.walk.registers);
    remote_cache_begin(reading->memory, event->tid);
    python_walk_thread(&walker);
    capture->runtime = walker.walk.result;
    *state = walker.walk.thread;
}

bool python_frame_item(const struct task_reading *reading, uint64_t code, uint64_t instruction, uint32_t copy,
                       struct runtime_item *item)
{
    const struct python_interpreter *interpreter = python_interpreter_of(reading->instance);
    struct event ids = {.pid = reading->pid, .tid = reading->tid};
    struct python_walker walker = {{.layout = interpreter->layout}, reading->code, interpreter, &ids};
    code &= ~(uint64_t)PYTHON_REFERENCE_TAG_MASK;
    if (!look_at_code(&walker, code))
        return false;
    *item = (struct runtime_item){fingerprint_code(&walker),
                                  (__s32)instruction_offset(&walker, code, instruction, copy), ITEM_FRAME};
    return true;
}

void python_read_generator_guards(const struct runtime_instance *instance, struct remote_cache *memory,
                                  uint64_t generator, guard_list *guards)
{
    const struct python_interpreter *interpreter = python_interpreter_of(instance);
    const struct python_layout *layout = &interpreter->layout;
    struct event event = {.capture.guards = *guards};
    struct python_walker walker = {
        {.layout = *layout}, &(struct runtime_reading){.memory = memory}, interpreter, &event};
    uint64_t place = generator + interpreter->objects->generator_frame,
             frame = layout->minor <= 10 ? read_word(&walker, place) : place;
    uint64_t code = read_word(&walker, frame + layout->frame_code) & ~(uint64_t)PYTHON_REFERENCE_TAG_MASK;
    if (!look_at_code(&walker, code))
        return;
    uint32_t copy =
        layout->frame_bytecode_index ? (uint32_t)read_int(&walker, frame + layout->frame_bytecode_index) : 0;
    uint64_t instruction = read_word(&walker, frame + layout->frame_instruction);
    emit_with_blocks(&walker, frame, code, instruction_offset(&walker, code, instruction, copy));
    *guards = event.capture.guards;
}

/* Code whose names are paged out is old, so it is all but sure to be there still. */
void python_name_unread_code(const struct runtime_instance *instance, const struct runtime_reading *reading,
                             struct event *event, pid_t tid)
{
    const struct python_interpreter *interpreter = python_interpreter_of(instance);
    struct python_walker walker = {{.layout = interpreter->layout}, reading, interpreter, event};
    remote_cache_begin(reading->memory, tid);
    ARRAY_EACH(item, &event->capture.runtime_items) {
        if (runtime_item_is_unread(item) && look_at_code(&walker, item->value & PYTHON_ADDRESS_MASK) &&
            unread_code(&walker) == item->value)
            item->value = fingerprint_code(&walker);
    }
}
