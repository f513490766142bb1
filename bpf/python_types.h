/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a walk of Python frames starts from, keeps and finds. */
#pragma once

#include "symbolize/python/layout.h"

struct python_process {
    __u64 runtime; /* The address of _PyRuntime, or 0 in a process that is not Python. */
    struct python_layout layout;
};

enum python_item_kind {
    PYTHON_FRAME, /* `value` is its code's fingerprint, or 0 if that is unknown. */
    PYTHON_ENTRY, /* The frames before it were run by one C frame, which holds the address `value` unless that is 0. */
    PYTHON_RESTART, /* The items before it were a false start. */
};

/* A stack is a list of these, leaf first. */
struct python_item {
    __u64 value;
    __s32 bytecode_offset;
    __u32 kind;
};

struct python_result {
    __u64 gil; /* The address of the GIL of the thread's interpreter. */
    __u8 has_frames, is_complete, holds_gil;
};

enum {
    PYTHON_NAME,
    PYTHON_FILE,
    PYTHON_LINE_TABLE,
    PYTHON_PART_COUNT,
    PYTHON_BUFFER_SIZE = 128,
    PYTHON_REGISTER_COUNT = 16,
};

struct python_part {
    __u64 address;
    __u32 size;
    __u32 width; /* Of a character. */
};

struct python_code {
    __u64 fingerprint;
    __u32 minor, first_line;
    struct python_part parts[PYTHON_PART_COUNT];
};

struct python_walk {
    struct python_layout layout;
    __u64 runtime, thread_pointer;
    __u64 registers[PYTHON_REGISTER_COUNT]; /* The general ones, in any order. */
    __u32 inner_tid;
    __u64 thread; /* Its PyThreadState, or 0. */
    struct python_result result;

    __u64 interpreter, next_interpreter, next_thread;
    __u64 frame, cframe;
    __u32 frame_count, is_past_first_entry;

    /* Of the last code object, as neighbouring frames often share it or its file. */
    __u64 code_address, code_type, file_address, file_hash;
    __s64 first_traceable_offset;
    __u32 has_fingerprint;
    struct python_code code;

    __u64 buffer[PYTHON_BUFFER_SIZE / sizeof(__u64)];
};
