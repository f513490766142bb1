/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a walk of Python frames starts from, keeps and finds. */
#pragma once

#include "bpf/runtime_records.h"
#include "symbolize/runtimes/python/layout.h"

struct python_process {
    __u64 runtime; /* The address of _PyRuntime. */
    struct python_layout layout;
};

enum {
    PYTHON_BUFFER_SIZE = 128,
    PYTHON_BUFFER_WORDS = PYTHON_BUFFER_SIZE / sizeof(__u64),
    PYTHON_REGISTER_COUNT = 16,
    PYTHON_MAX_NESTING = 4, /* Of interpreters in one thread. */
    PYTHON_MAX_FINALIZER_DEPTH = 32,
};

/* A PyThreadState that is running code. */
struct python_state {
    __u64 address, interpreter;
    __u64 stack_position; /* Lower for one that was entered from another. */
};

/* A place in the interpreters' lists of thread states. */
struct python_search {
    __u64 interpreter, next_interpreter, thread;
    __u32 steps_left, is_thorough;
};

struct python_stack_scan {
    __u64 thread; /* Until it is found. */
    __u64 frame_position;
};

/* The search for a garbage collection in this thread. */
struct python_collection {
    __u64 collector;     /* The interpreter's struct _gc_runtime_state. */
    __u64 trigger_frame; /* The frame that set it off, or 0 if that is not known. */
    __u64 last_word, state_position, has_seen_variables;
    __u64 inner_frames[PYTHON_MAX_FINALIZER_DEPTH];
};

/* The search for the `with` blocks of one frame. */
struct python_with_scan {
    __u64 slots; /* The bottom of the value stack. */
    __u64 table, table_size;
    __u32 instruction;
    __u32 depth;      /* How many slots are sure to be in use. */
    __u32 next_depth; /* The same for the block that begins next, or 0. */

    /* How far the exception table has been read. */
    __u32 number, number_count;
    struct {
        __u32 start, end, handler;
    } entry, last_entry;
};

struct python_walk {
    struct python_layout layout;
    __u64 runtime, pthread, dtv;
    __u64 stack_pointer, stack_start;       /* The second is the main thread's first stack pointer. */
    __u64 registers[PYTHON_REGISTER_COUNT]; /* The general ones, in any order. */
    __u32 inner_tid, wants_guards;
    __u64 thread; /* Its outermost PyThreadState, or 0. A walk starts from what the thread's last walk left here. */
    struct runtime_result result;

    __u64 stack_top, interpreter, main_interpreter;
    __u64 specific_block, specific_state;
    __u32 is_glibc, has_subinterpreters;
    __u32 state_count;                              /* It can be more than there is room for. */
    struct python_state states[PYTHON_MAX_NESTING]; /* Innermost first. */
    struct python_search search;
    struct python_stack_scan scan;
    struct python_collection collection;
    struct python_with_scan with;

    __u64 thread_in_walk, frame, cframe;
    __u32 frame_count, is_past_first_entry;

    /* Of the last code object, as neighbouring frames often share it or its file. */
    __u64 code_address, code_type, file_address, file_hash;
    __s64 first_traceable_offset;
    __u32 has_fingerprint;
    struct runtime_code code;

    __u64 buffer[PYTHON_BUFFER_WORDS];
};
