/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The part of the Python walk that finds the context managers whose `with` blocks a frame is in. See walk.h for what
 * the includer provides.
 *
 * A block keeps its manager's `__exit__` on the frame's value stack. A running frame does not record how deep that
 * stack is, and the slots above its top are stale. But CPython must know how much of it to keep if an exception comes,
 * and all of that is live: up to 3.10 the frame's block stack says, and from 3.11 the code's exception table. */
#pragma once

#include "bpf/runtimes/python/code.h"

enum {
    PYTHON_MAX_KEPT_SLOTS = 128,
    PYTHON_MAX_BLOCKS = 20,
    PYTHON_BLOCK_SIZE = 12,
    PYTHON_MAX_EXCEPTION_TABLE_SIZE = 16 << 10,
    PYTHON_INSTRUCTION_SIZE = 2,

    /* Of tp_flags, in every version. */
    PYTHON_FLAG_VECTORCALL = 1 << 11,
    PYTHON_FLAG_METHOD_DESCRIPTOR = 1 << 17,
    PYTHON_FLAG_INT = 1 << 24,

    /* From 3.12 the compiler leaves some jumps out of the exception table, though they are inside a block. A loop's is
     * where threads drop the GIL. After a block's real end, as many instructions come before `__exit__` is called. */
    PYTHON_UNLISTED_AT_END = 3,
    PYTHON_UNLISTED_INSIDE = 6, /* A gap this short has no room for that call. */
};

#define PYTHON_FLAG_TYPE (1U << 31)

WALKER_FUNCTION __u64 read_slot(struct python_walker *walker, __u64 index)
{
    __u64 reference = read_word(walker, walker->walk.with.slots + sizeof(__u64) * index);
    return reference & ~(__u64)PYTHON_REFERENCE_TAG_MASK;
}

WALKER_FUNCTION __u32 read_type_flags(struct python_walker *walker, __u64 object)
{
    const struct python_layout *layout = &walker->walk.layout;
    return (__u32)read_int(walker, read_word(walker, object + layout->object_type) + layout->type_flags);
}

/* What the method in that slot of the value stack is bound to, or 0. From 3.14 the next slot has that. Other callables
 * give an address that means nothing, so the caller must check what is there. */
WALKER_LARGE_FUNCTION __u64 read_bound_object(struct python_walker *walker, __u64 index)
{
    if (!walker)
        return 0;
    const struct python_layout *layout = &walker->walk.layout;
    __u64 method = read_slot(walker, index);
    __u32 flags = method < PYTHON_MIN_ADDRESS ? 0 : read_type_flags(walker, method);
    if (flags & PYTHON_FLAG_METHOD_DESCRIPTOR)
        return layout->minor >= 14 ? read_slot(walker, index + 1) : 0;
    return flags & PYTHON_FLAG_VECTORCALL && !(flags & PYTHON_FLAG_TYPE)
               ? read_word(walker, method + layout->bound_object)
               : 0;
}

static long emit_slot(__u32 index, struct python_walker **context)
{
    struct python_walker *walker = *context;
    if (index >= walker->walk.with.depth)
        return 1;
    __u64 manager = read_bound_object(walker, index);
    if (manager >= PYTHON_MIN_ADDRESS)
        walker_emit(walker, ITEM_GUARD, manager, 0);
    return 0;
}

/* An entry is four numbers: the first instruction, how many it covers, the handler, and twice the depth plus a flag.
 * Each byte has six bits of a number, highest first, and a bit that says whether more follow. */
static long read_table_byte(__u32 index, struct python_walker **context)
{
    const __u32 digit_bits = 6, has_more = 1 << digit_bits, numbers_per_entry = 4;
    struct python_walker *walker = *context;
    struct python_with_scan *scan = &walker->walk.with;
    __u64 size_left = scan->table_size - index;
    if (index >= scan->table_size ||
        (index % PYTHON_BUFFER_SIZE == 0 &&
         !read_into_buffer(walker, scan->table + index,
                           size_left < PYTHON_BUFFER_SIZE ? size_left : PYTHON_BUFFER_SIZE)))
        return 1;
    __u32 byte = ((const __u8 *)walker->walk.buffer)[index % PYTHON_BUFFER_SIZE];
    __u32 number = scan->number << digit_bits | (byte & (has_more - 1));
    scan->number = byte & has_more ? number : 0;
    if (byte & has_more)
        return 0;
    __u32 field = scan->number_count++ % numbers_per_entry;
    if (field == 0)
        scan->entry.start = number;
    if (field == 1)
        scan->entry.end = scan->entry.start + number;
    if (field == 2)
        scan->entry.handler = number;
    if (field != numbers_per_entry - 1)
        return 0;
    if (scan->entry.start > scan->instruction) {
        scan->next_depth = number / 2;
        if (scan->entry.handler == scan->last_entry.handler &&
            scan->entry.start - scan->last_entry.end <= PYTHON_UNLISTED_INSIDE)
            scan->depth = scan->next_depth;
        return 1;
    }
    scan->depth = scan->instruction < scan->entry.end + PYTHON_UNLISTED_AT_END ? number / 2 : 0;
    scan->last_entry = scan->entry;
    return 0;
}

/* Sets `walk.with` for the frame, which is `offset` bytes into that code. */
WALKER_LARGE_FUNCTION int measure_value_stack(struct python_walker *walker, __u64 frame, __u64 code, __s64 offset)
{
    if (!walker)
        return 0;
    const struct python_layout *layout = &walker->walk.layout;
    struct python_with_scan *scan = &walker->walk.with;
    *scan = (struct python_with_scan){.instruction = (__u32)((__u64)offset / PYTHON_INSTRUCTION_SIZE)};
    if (layout->minor <= 10) {
        __u64 innermost = (__u32)read_int(walker, frame + layout->frame_block_count) - 1;
        if (innermost < PYTHON_MAX_BLOCKS)
            scan->depth = (__u32)read_int(walker, frame + layout->frame_block_depth + PYTHON_BLOCK_SIZE * innermost);
        scan->slots = read_word(walker, frame + layout->frame_value_stack);
        return 0;
    }
    __u64 table = read_word(walker, code + layout->code_exception_table);
    scan->table = table + layout->bytes_data;
    scan->table_size = read_needed_word(walker, table + layout->object_size);
    if (!scan->table_size)
        return 0;
    WALKER_REPEAT(PYTHON_MAX_EXCEPTION_TABLE_SIZE, read_table_byte, walker);
    scan->slots = frame + layout->frame_slots + sizeof(__u64) * (__u32)read_int(walker, code + layout->code_slot_count);
    return 0;
}

/* Emits the manager of each block that the frame is in. */
WALKER_LARGE_FUNCTION int emit_with_blocks(struct python_walker *walker, __u64 frame, __u64 code, __s64 offset)
{
    if (!walker)
        return 0;
    measure_value_stack(walker, frame, code, offset);
    if (walker->walk.with.depth)
        WALKER_REPEAT(PYTHON_MAX_KEPT_SLOTS, emit_slot, walker);
    return 0;
}

/* Whether the instruction at that address is the one that calls `__enter__`. From 3.14 that is a plain call, and the
 * one before it tells. Up to 3.10, a frame's position stays at the prefix of a long jump. */
WALKER_FUNCTION int calls_enter(struct python_walker *walker, __u64 instruction)
{
    const __u32 extended_argument = 144;
    const struct python_layout *layout = &walker->walk.layout;
    if (layout->minor >= 14)
        return (__u16)read_int(walker, instruction - PYTHON_INSTRUCTION_SIZE) == layout->opcode_enter;
    __u32 pair = (__u32)read_int(walker, instruction);
    int has_prefix = layout->minor <= 10 && (__u8)pair == extended_argument;
    return (__u8)(has_prefix ? pair >> 16 : pair) == layout->opcode_enter;
}

/* The new block's `__exit__` is above the iterators of any loops. A lock's True in its way shows that the block has
 * begun, and is counted already. */
static long find_entered_slot(__u32 index, struct python_walker **context)
{
    struct python_walker *walker = *context;
    struct python_with_scan *scan = &walker->walk.with;
    __u32 slot = scan->depth + index;
    if (!read_bound_object(walker, slot))
        return !index && read_type_flags(walker, read_slot(walker, slot)) & PYTHON_FLAG_INT;
    scan->next_depth = slot + 1;
    return 1;
}

/* After emit_with_blocks() for the innermost frame: emits the manager whose `__enter__` it is calling, if any. */
WALKER_LARGE_FUNCTION int emit_entered_block(struct python_walker *walker, __u64 code, __u64 instruction)
{
    if (!walker)
        return 0;
    const struct python_layout *layout = &walker->walk.layout;
    struct python_with_scan *scan = &walker->walk.with;
    if (layout->minor <= 10)
        instruction = read_word(walker, code + layout->code_bytes) + layout->bytes_data +
                      (__u64)scan->instruction * PYTHON_INSTRUCTION_SIZE;
    if (!calls_enter(walker, instruction))
        return 0;
    if (layout->minor <= 10)
        WALKER_REPEAT(PYTHON_MAX_BLOCKS, find_entered_slot, walker);
    /* From 3.12, the slot has the manager itself. */
    __u32 slot = scan->next_depth - 1;
    if (scan->next_depth)
        walker_emit(walker, ITEM_GUARD_ENTERED, read_bound_object(walker, slot) ?: read_slot(walker, slot), 0);
    return 0;
}

/* A Condition lets go of its lock in wait(), though the caller stays in the block. So for a function whose name ends
 * that way, this emits its `self`. The frame's code must be the last to have been fingerprinted. */
WALKER_LARGE_FUNCTION int emit_awaited_object(struct python_walker *walker)
{
    if (!walker)
        return 0;
    const __u32 wait = 'w' | 'a' << 8 | 'i' << 16 | 't' << 24;
    struct python_walk *walk = &walker->walk;
    const struct code_part *name = &walk->code.parts[CODE_NAME];
    if (!walk->code.fingerprint || (__u32)read_int(walker, name->address + name->size - sizeof wait) != wait)
        return 0;
    __u64 self = read_word(walker, walk->frame + walk->layout.frame_slots);
    walker_emit(walker, ITEM_GUARD_AWAITED, self & ~(__u64)PYTHON_REFERENCE_TAG_MASK, 0);
    return 0;
}

/* For each frame of a walk, once it has been emitted but not counted. `instruction` is as the frame has it. */
WALKER_FUNCTION void emit_guards(struct python_walker *walker, __u64 code, __u64 instruction, __s64 offset)
{
    /* Condition.wait() calls a method of its own to take the lock back. */
    const __u32 max_wait_depth = 2;
    struct python_walk *walk = &walker->walk;
    emit_with_blocks(walker, walk->frame, code, offset);
    if (!walk->frame_count)
        emit_entered_block(walker, code, instruction);
    if (walk->frame_count < max_wait_depth)
        emit_awaited_object(walker);
}
