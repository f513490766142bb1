#include "symbolize/runtimes/python/asyncio/coroutines.h"

#include <string.h>
#include <sys/param.h>

enum {
    WORD_SIZE = sizeof(uint64_t),
    MAX_STEPS = 4096,
    MAX_FRAMES = 1024,
    MAX_SLOTS = 256,
    REFERENCE_TAG_MASK = 3, /* From 3.14, a frame's slots hold tagged references. */
    REFERENCE_IS_INT = 3,
};

static uint64_t read_slot(struct asyncio_view *view, uint64_t address)
{
    uint64_t reference = python_read_word(&view->live, address);
    return (reference & REFERENCE_TAG_MASK) == REFERENCE_IS_INT ? 0 : reference & ~(uint64_t)REFERENCE_TAG_MASK;
}

/* Up to 3.10. A frame that runs has no stack top, and one that has finished is taken from its generator. */
static enum coroutine_state read_frame_object(struct asyncio_view *view, uint64_t generator,
                                              struct coroutine_frame *frame)
{
    const struct python_object_layout *objects = view->live.objects;
    frame->address = asyncio_member(view, generator, objects->generator_frame);
    if (!frame->address)
        return COROUTINE_FINISHED;
    if (view->live.layout->minor == 10) {
        int32_t depth = (int32_t)python_read_u32(&view->live, frame->address + objects->frame_stack_top);
        uint64_t base = asyncio_member(view, frame->address, objects->frame_stack_base);
        frame->stack_top = depth < 0 ? 0 : base + (uint64_t)depth * WORD_SIZE;
    } else {
        frame->stack_top = asyncio_member(view, frame->address, objects->frame_stack_top);
    }
    if (!frame->stack_top)
        return COROUTINE_RUNNING;
    int32_t instruction = (int32_t)python_read_u32(&view->live, frame->address + view->live.layout->frame_instruction);
    return instruction < 0 ? COROUTINE_NEW : COROUTINE_SUSPENDED;
}

/* From 3.11. The states are in order: created, the suspended ones, executing, and the finished ones. */
static enum coroutine_state read_inner_frame(struct asyncio_view *view, uint64_t generator,
                                             struct coroutine_frame *frame)
{
    const struct python_layout *layout = view->live.layout;
    const struct python_object_layout *objects = view->live.objects;
    int8_t state;
    if (!python_read(&view->live, generator + objects->generator_state, &state, sizeof state) ||
        state > (int8_t)objects->generator_executing)
        return COROUTINE_FINISHED;
    frame->address = generator + objects->generator_frame;
    if (state == (int8_t)objects->generator_executing)
        return COROUTINE_RUNNING;
    uint64_t top = frame->address + objects->frame_stack_top;
    frame->stack_top = layout->minor >= 14 ? python_read_word(&view->live, top)
                                           : frame->address + objects->frame_variables +
                                                 (uint64_t)python_read_u32(&view->live, top) * WORD_SIZE;
    return state == (int8_t)objects->generator_created ? COROUTINE_NEW : COROUTINE_SUSPENDED;
}

static enum coroutine_state read_frame(struct asyncio_view *view, uint64_t generator, struct coroutine_frame *frame)
{
    *frame = (struct coroutine_frame){0};
    const struct python_layout *layout = view->live.layout;
    enum coroutine_state state =
        layout->minor <= 10 ? read_frame_object(view, generator, frame) : read_inner_frame(view, generator, frame);
    if (state == COROUTINE_FINISHED)
        return state;
    frame->code = read_slot(view, frame->address + layout->frame_code);
    size_t noted = view->live_memory.journal.count;
    uint64_t instruction = frame->address + layout->frame_instruction;
    frame->instruction =
        layout->minor <= 10 ? python_read_u32(&view->live, instruction) : python_read_word(&view->live, instruction);
    if (layout->frame_bytecode_index)
        frame->bytecode_copy = python_read_u32(&view->live, frame->address + layout->frame_bytecode_index);
    /* A running frame's instruction never holds still. */
    if (state == COROUTINE_RUNNING)
        view->live_memory.journal.count = noted;
    return state;
}

static uint64_t stack_base(struct asyncio_view *view, const struct coroutine_frame *frame)
{
    const struct python_object_layout *objects = view->live.objects;
    if (objects->frame_stack_base)
        return asyncio_member(view, frame->address, objects->frame_stack_base);
    uint64_t names = python_read_word(&view->settled, frame->code + objects->code_variables);
    return frame->address + objects->frame_variables +
           python_read_word(&view->settled, names + view->live.layout->object_size) * WORD_SIZE;
}

/* What is awaited is on top of the value stack, or from 3.15 under an empty slot. A plain generator, such as an
 * __await__(), may have yielded with nothing there. */
static uint64_t awaited_by(struct asyncio_view *view, const struct coroutine_frame *frame, enum asyncio_sort sort)
{
    uint64_t slot = frame->stack_top - (view->live.layout->minor >= 15 ? 2ULL : 1ULL) * WORD_SIZE;
    return sort == SORT_GENERATOR && slot < stack_base(view, frame) ? 0 : read_slot(view, slot);
}

static void reverse(struct coroutine_frame *frames, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        struct coroutine_frame outer = frames[i];
        frames[i] = frames[count - 1 - i];
        frames[count - 1 - i] = outer;
    }
}

enum coroutine_state coroutine_read(struct asyncio_view *view, uint64_t coroutine, coroutine_frame_list *frames)
{
    size_t first = frames->count;
    for (int step = 0; step < MAX_STEPS; step++) {
        enum asyncio_sort sort = asyncio_sort_of(view, coroutine);
        if (sort == SORT_WRAPPER) {
            coroutine = asyncio_member(view, coroutine, view->layout.first_member);
            continue;
        }
        if (sort != SORT_COROUTINE && sort != SORT_GENERATOR)
            break;
        struct coroutine_frame frame;
        enum coroutine_state state = read_frame(view, coroutine, &frame);
        if (state != COROUTINE_SUSPENDED && frames->count > first)
            break;
        if (state != COROUTINE_FINISHED)
            ARRAY_PUSH(frames, frame);
        if (state != COROUTINE_SUSPENDED)
            return state;
        coroutine = awaited_by(view, &frame, sort);
    }
    if (frames->count == first)
        ARRAY_PUSH(frames, (struct coroutine_frame){0});
    reverse(frames->items + first, frames->count - first);
    if (frames->count - first <= MAX_FRAMES)
        return COROUTINE_SUSPENDED;
    frames->count = first + MAX_FRAMES;
    return COROUTINE_TOO_DEEP;
}

uint64_t coroutine_frame_variable(struct asyncio_view *view, const struct coroutine_frame *frame, uint32_t slot)
{
    uint64_t value = read_slot(view, frame->address + view->live.objects->frame_variables + (uint64_t)slot * WORD_SIZE);
    return asyncio_sort_of(view, value) == SORT_CELL ? asyncio_member(view, value, view->live.objects->cell_value)
                                                     : value;
}

uint32_t coroutine_frame_slot_count(struct asyncio_view *view, const struct coroutine_frame *frame)
{
    if (!frame->code)
        return 0;
    uint64_t end = frame->stack_top ?: stack_base(view, frame);
    return (uint32_t)MIN((end - frame->address - view->live.objects->frame_variables) / WORD_SIZE, MAX_SLOTS);
}

bool coroutine_frame_holds(struct asyncio_view *view, const struct coroutine_frame *frame, uint64_t object)
{
    for (uint32_t slot = coroutine_frame_slot_count(view, frame); slot-- > 0;) {
        size_t noted = view->live_memory.journal.count;
        uint64_t value = coroutine_frame_variable(view, frame, slot);
        if (value == object || (asyncio_sort_of(view, value) == SORT_METHOD &&
                                asyncio_member(view, value, view->live.objects->method_self) == object))
            return true;
        view->live_memory.journal.count = noted;
    }
    return false;
}
