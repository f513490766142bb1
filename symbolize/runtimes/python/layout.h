/* Where one build of CPython keeps what a stack walk needs. The BPF programs include this too.
 * Members are byte offsets unless noted, and 0 where the version has no such thing. */
#pragma once

#include <linux/types.h>

struct python_layout {
    __u32 minor;            /* 3.minor */
    __u32 is_free_threaded; /* 0 or 1 */

    __u32 runtime_interpreters; /* The head of their list, which is the newest. The main interpreter is the last. */
    __u32 runtime_main_after;   /* How far after `runtime_interpreters` the pointer to the main interpreter is. */
    __u32 runtime_gil;          /* The GIL itself, up to 3.11. */
    __u32 interpreter_next, interpreter_id;
    __u32 interpreter_threads;
    __u32 runtime_collector, interpreter_collector; /* The garbage collector's state: the first is 3.8's. */
    __u32 interpreter_gil;                          /* A pointer to the GIL, from 3.12. */

    __u32 gil_enabled; /* Free-threaded only, where 0 is its offset. */
    __u32 gil_interval, gil_holder, gil_locked, gil_switch_count;
    __u32 gil_condition, gil_mutex, gil_size;

    __u32 collector_is_running;
    __u32 collector_generations; /* With a GIL, up to 3.14. */
    __u32 collector_frame;       /* From 3.15: the frame that set it off. */

    __u32 thread_previous, thread_next, thread_interpreter;
    __u32 thread_id;     /* What pthread_self() gives. */
    __u32 thread_frame;  /* In 3.11 and 3.12, it points to a _PyCFrame, which points to the frame. */
    __u32 thread_status; /* Free-threaded only: whether it is attached or suspended. */
    __u32 cframe_frame, cframe_previous;

    /* A PyFrameObject up to 3.10, and then a _PyInterpreterFrame. */
    __u32 frame_previous, frame_code;
    __u32 frame_instruction; /* An int up to 3.10, and then a pointer. */
    __u32 frame_is_entry;    /* 3.11 only. */
    __u32 frame_owner;
    __u32 frame_bytecode_index; /* Free-threaded, from 3.14: which of the code's copies the pointer is in. */
    __u32 owner_generator;      /* A value of frame_owner. */
    __u32 owner_first_shim;     /* From 3.12, the values from this on mark frames that run no code. */

    __u32 object_type, object_size; /* ob_type, ob_size */
    __u32 type_name, type_basic_size, type_item_size;

    __u32 code_basic_size, code_item_size; /* The code type's tp_basicsize and tp_itemsize. */
    __u32 code_name;                       /* The qualified one, where the version has it. */
    __u32 code_file, code_line_table, code_first_line;
    __u32 code_first_traceable, code_bytecode; /* From 3.11. */
    __u32 code_bytecode_copies;                /* co_tlbc */

    __u32 text_length, text_state;
    __u32 text_ascii_data, text_compact_data;
    __u32 text_kind_shift, text_compact_shift, text_ascii_shift; /* Bit positions in the 32-bit state. */
    __u32 bytes_data;

    /* For `with` blocks. */
    __u32 type_flags;
    __u32 bound_object; /* What a method is bound to, whether it is written in C or in Python. */
    __u32 opcode_enter; /* The value of the opcode that calls `__enter__`, or from 3.14 that loads it. */
    __u32 frame_slots;  /* The variables, which the value stack follows. */
    __u32 frame_value_stack, frame_block_count, frame_block_depth, code_bytes; /* Up to 3.10. */
    __u32 code_exception_table, code_slot_count;                               /* From 3.11. */
};
