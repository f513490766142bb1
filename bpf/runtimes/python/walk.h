/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Walks one thread's Python frames. The same code runs in BPF and, for a thread that stands still, in user space.
 *
 * Whoever includes this has defined `struct python_walker`, with a `struct python_walk walk` in it, and:
 *   bool walker_read(walker, address, buffer, size)   copies the target's memory
 *   void walker_emit(walker, kind, value, offset)     appends a `struct runtime_item`
 *   bool walker_keep_code(walker)                     sees that `walk.code` has been copied, now or earlier
 *   WALKER_FUNCTION                                   how to declare a function
 *   WALKER_LARGE_FUNCTION                             the same for one that BPF verifies alone, so it checks pointers
 *   WALKER_REPEAT(count, step, walker)                calls step(index, &walker) until that returns non-zero
 *
 * Linux 6.1 allows a call stack of 8 frames, and the walk uses them all. Each large function and each step is one. */
#pragma once

#include "bpf/runtimes/python/collector.h"
#include "bpf/runtimes/python/thread.h"
#include "bpf/runtimes/python/with_blocks.h"
#include "symbolize/locks/glibc.h"

/* A member of the frame that is in `walk->buffer`. */
#define FRAME_MEMBER(walk, type, offset) \
    ({ \
        __u64 masked_offset = (walk)->layout.offset; \
        __asm__ volatile("" : "+r"(masked_offset)); \
        *(const type *)((const char *)(walk)->buffer + (masked_offset & (PYTHON_BUFFER_SIZE - sizeof(type)))); \
    })

WALKER_LARGE_FUNCTION int look_at_gil(struct python_walker *walker)
{
    if (!walker)
        return 0;
    struct python_walk *walk = &walker->walk;
    const struct python_layout *layout = &walk->layout;
    __u64 gil = layout->runtime_gil ? walk->runtime + layout->runtime_gil
                                    : read_needed_word(walker, walk->interpreter + layout->interpreter_gil);
    if (layout->is_free_threaded && !read_int(walker, gil + layout->gil_enabled))
        return 0;
    walk->result.global_lock = gil;
    if (walk->has_subinterpreters && !layout->runtime_gil &&
        gil != read_word(walker, walk->main_interpreter + layout->interpreter_gil))
        walk->result.global_lock_number = (__u32)read_int(walker, walk->interpreter + layout->interpreter_id);
    if (!walk->interpreter || read_int(walker, gil + layout->gil_locked) != 1)
        return 0;
    /* A thread that takes the GIL sets `locked` before `last_holder`, both under the GIL's own mutex. */
    __u64 holder = read_word(walker, gil + layout->gil_holder);
    if (!is_own_state(walker, holder))
        return 0;
    __u32 changer = (__u32)read_int(walker, gil + layout->gil_mutex + MUTEX_OWNER_OFFSET);
    walk->result.holds_global_lock =
        (!changer || changer == walk->inner_tid) && read_word(walker, gil + layout->gil_holder) == holder;
    return 0;
}

/* The offset in bytes of the frame's instruction. */
WALKER_FUNCTION __s64 instruction_offset(struct python_walker *walker, __u64 code, __u64 instruction, __u32 copy)
{
    const struct python_layout *layout = &walker->walk.layout;
    if (layout->minor <= 10)
        return (__s64)(__s32)instruction * (layout->minor == 10 ? 2 : 1);
    if (!copy)
        return (__s64)(instruction - code - layout->code_bytecode);
    __u64 copies = read_word(walker, code + layout->code_bytecode_copies);
    return (__s64)(instruction - read_word(walker, copies + sizeof copies * (1 + (__u64)copy)));
}

/* Emits the frame that is in the buffer, which this overwrites. False if it does not point to code. */
WALKER_FUNCTION int emit_code_frame(struct python_walker *walker, __u32 owner)
{
    struct python_walk *walk = &walker->walk;
    const struct python_layout *layout = &walk->layout;
    __u64 code = FRAME_MEMBER(walk, __u64, frame_code) & ~(__u64)PYTHON_REFERENCE_TAG_MASK;
    __u64 instruction = FRAME_MEMBER(walk, __u64, frame_instruction);
    __u32 copy = layout->frame_bytecode_index ? FRAME_MEMBER(walk, __u32, frame_bytecode_index) : 0;
    if (code != walk->code_address && !look_at_code(walker, code))
        return 0;
    __s64 offset = instruction_offset(walker, code, instruction, copy);
    /* A traceback leaves out a frame that has yet to start, and so do we. */
    if (layout->minor >= 11 && owner != layout->owner_generator && offset < walk->first_traceable_offset)
        return 1;
    walker_emit(walker, ITEM_FRAME, fingerprint_code(walker) ?: unread_code(walker), (__s32)offset);
    if (walk->wants_guards)
        emit_guards(walker, code, instruction, offset);
    walk->frame_count++;
    return 1;
}

/* Whether that is the thread's first _PyCFrame or, as each greenlet has, an empty one just after it. */
WALKER_FUNCTION int is_outermost_cframe(struct python_walker *walker, __u64 cframe)
{
    const struct python_walk *walk = &walker->walk;
    return cframe - walk->thread_in_walk < PYTHON_THREAD_STATE_SIZE ||
           read_word(walker, cframe + walk->layout.cframe_previous) - walk->thread_in_walk < PYTHON_THREAD_STATE_SIZE;
}

/* A call into the eval loop publishes its _PyCFrame a few instructions before it fills that in. A walk that started
 * from such a one goes wrong before it gets to the caller's, and then starts again from there. */
WALKER_FUNCTION long recover(struct python_walker *walker)
{
    struct python_walk *walk = &walker->walk;
    if (!walk->cframe || walk->is_past_first_entry)
        return 1;
    walker_emit(walker, ITEM_RESTART, 0, 0);
    walk->frame_count = 0;
    walk->is_past_first_entry = 1;
    walk->cframe = read_word(walker, walk->cframe + walk->layout.cframe_previous);
    walk->frame = read_word(walker, walk->cframe + walk->layout.cframe_frame);
    return !walk->frame;
}

/* The frames so far were run by one call of the eval loop, whose C frame holds the shim or the _PyCFrame. */
WALKER_FUNCTION long pass_entry(struct python_walker *walker, __u64 previous)
{
    struct python_walk *walk = &walker->walk;
    __u64 cframe = walk->cframe, caller_cframe = cframe ? read_word(walker, cframe + walk->layout.cframe_previous) : 0;
    if (cframe && !walk->is_past_first_entry &&
        (read_word(walker, caller_cframe + walk->layout.cframe_frame) != previous ||
         (!previous && !is_outermost_cframe(walker, caller_cframe))))
        return recover(walker);
    __u64 address = walk->layout.owner_first_shim ? walk->frame : cframe;
    walker_emit(walker, ITEM_ENTRY, address, 0);
    place_collector_by_entry(walk, address);
    walk->is_past_first_entry = 1;
    walk->cframe = caller_cframe;
    walk->frame = previous;
    walk->result.is_complete = !previous;
    return !previous;
}

static long find_frame_in_register(__u32 index, struct python_walker **context)
{
    struct python_walker *walker = *context;
    struct python_walk *walk = &walker->walk;
    __u64 frame = walk->registers[index % PYTHON_REGISTER_COUNT];
    if (!read_word(walker, frame + walk->layout.frame_previous) ||
        (read_int(walker, frame + walk->layout.frame_owner) & 0xff) > (__s32)walk->layout.owner_generator ||
        !look_at_code(walker, read_word(walker, frame + walk->layout.frame_code) & ~(__u64)PYTHON_REFERENCE_TAG_MASK))
        return 0;
    walk->frame = frame;
    return 1;
}

/* From 3.12 a generator can run in its caller's C frame, and as it yields it is unlinked a moment before it stops being
 * current. Its caller, which is about to be, is then in a register. */
WALKER_FUNCTION long pass_unlinked_frame(struct python_walker *walker)
{
    struct python_walk *walk = &walker->walk;
    __u64 unlinked = walk->frame;
    if (walk->frame_count || walk->is_past_first_entry)
        return recover(walker);
    WALKER_REPEAT(PYTHON_REGISTER_COUNT, find_frame_in_register, walker);
    return walk->frame == unlinked ? recover(walker) : 0;
}

static long frame_step(__u32 index, struct python_walker **context)
{
    (void)index;
    struct python_walker *walker = *context;
    struct python_walk *walk = &walker->walk;
    const struct python_layout *layout = &walk->layout;
    __u32 size = layout->frame_owner ? layout->frame_owner + 1 : layout->frame_instruction + sizeof(__u64);
    if (!read_into_buffer(walker, walk->frame, size)) {
        note_missing(walker, walk->frame + (read_word(walker, walk->frame) ? size - 1 : 0));
        return recover(walker);
    }
    place_collector_by_frame(walk);
    __u64 previous = FRAME_MEMBER(walk, __u64, frame_previous);
    __u32 owner = FRAME_MEMBER(walk, __u8, frame_owner);
    if (is_shim_owner(layout, owner))
        return pass_entry(walker, previous);

    if (!previous && layout->owner_first_shim)
        return pass_unlinked_frame(walker);
    int is_entry = layout->minor <= 10 || (layout->frame_is_entry && FRAME_MEMBER(walk, __u8, frame_is_entry));
    if (!emit_code_frame(walker, owner))
        return recover(walker);
    if (is_entry)
        return pass_entry(walker, previous);
    walk->frame = previous;
    return 0;
}

/* Walks the frames of one interpreter, and says whether it got to their root. Only the innermost can be caught as it
 * enters the eval loop. */
WALKER_LARGE_FUNCTION int walk_state(struct python_walker *walker, __u32 index)
{
    if (!walker)
        return 0;
    struct python_walk *walk = &walker->walk;
    walk->result.is_complete = 0;
    walk->is_past_first_entry = index > 0;
    __asm__ volatile("" : "+r"(index));
    if (index >= PYTHON_MAX_NESTING)
        return 0;
    walk->thread_in_walk = walk->states[index].address;
    if (start_at(walker, walk->thread_in_walk))
        WALKER_REPEAT(PYTHON_MAX_ITEMS, frame_step, walker);
    return walk->result.is_complete;
}

/* `walk` has the members set that come before `result`. Says whether the thread has Python frames; if not, what was
 * emitted means nothing. */
WALKER_LARGE_FUNCTION int python_walk_thread(struct python_walker *walker)
{
    if (!walker)
        return 0;
    struct python_walk *walk = &walker->walk;
    walk->result = (struct runtime_result){0};
    walk->frame_count = 0;
    walk->code_address = walk->code_type = walk->file_address = 0;
    walk->stack_top = stack_top_of(walk->stack_pointer, 0, walk->pthread, 0)
                          ?: stack_top_of(walk->stack_pointer, walk->stack_start, 0, 1);
    find_thread_states(walker);
    look_at_gil(walker);
    look_for_collector(walker);
    walk->result.runtime_id = RUNTIME_PYTHON;
    for (__u32 i = 0; i <= PYTHON_MAX_NESTING && i < walk->state_count; i++)
        if (!walk_state(walker, i))
            break;
    walk->result.has_frames = walk->thread && (walk->frame_count || !walk->result.is_complete);
    if (walk->result.has_frames && !walk->frame_count)
        walker_emit(walker, ITEM_FRAME, 0, 0);
    return (int)walk->result.has_frames;
}
