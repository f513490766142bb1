/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the walk of any interpreter's stack reports, whether it ran in BPF or in user space. */
#pragma once

#include <linux/types.h>

enum runtime_item_kind {
    /* `value` is the fingerprint of the frame's code, which is odd. If the code could not be read, it is even. */
    ITEM_FRAME,
    /* The frames before it were run by one native frame, which holds the address `value` unless that is 0. */
    ITEM_ENTRY,
    /* The items before it were a false start. */
    ITEM_RESTART,

    /* These are no part of the stack, and come only if asked for. See sampler/runtimes/object_locks.h. */
    ITEM_GUARD,         /* A frame is in a block that the object at `value` guards. */
    ITEM_GUARD_ENTERED, /* The thread is in the call that enters such a block. */
    ITEM_GUARD_AWAITED, /* The thread may be waiting on that object, which lets go of its lock meanwhile. */
};

/* A stack is a list of these, leaf first. */
struct runtime_item {
    __u64 value;
    __s32 bytecode_offset;
    __u32 kind;
};

static inline int runtime_item_is_unread(const struct runtime_item *item)
{
    return item->kind == ITEM_FRAME && item->value && !(item->value & 1);
}

struct runtime_result {
    __u64 global_lock; /* The address of the lock, such as a GIL, that the thread needs to run code; or 0. */
    /* The address of a state in the runtime that the thread runs though it has another thread's id, or 0. */
    __u64 borrowed_state;
    __u64 missing_address;    /* One that the walk needed and could not read, or 0. */
    __u64 collector_position; /* An address in the native frame of the garbage collector, or 0. */
    /* 0 unless the thread is collecting garbage. Then it is 1 more than the number of frames, from the leaf, that the
     * collector has called. */
    __u32 collector_depth;
    __u32 global_lock_number; /* The id of the sub-interpreter that has this lock to itself, or 0. */
    __u8 runtime_id, has_frames, is_complete, holds_global_lock;
};

enum {
    CODE_NAME,
    CODE_FILE,
    CODE_LINE_TABLE,
    CODE_PART_COUNT,
};

struct code_part {
    __u64 address;
    __u32 size;
    __u32 width; /* Of a character. */
};

/* Code is freed and its address used again, so frames refer to it by a fingerprint of these parts. */
struct runtime_code {
    __u64 fingerprint;
    __u16 runtime_id;
    __u16 version; /* Tells the runtime how to read the line table. */
    __u32 first_line;
    struct code_part parts[CODE_PART_COUNT];
};
