/* The layout of each supported build of CPython, as scripts/python_layouts finds it in the headers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "symbolize/runtimes/python/layout.h"

/* What reading values and attributes needs, beyond a stack walk. Byte offsets unless noted; 0 if there is none. */
struct python_object_layout {
    uint32_t interpreter_modules; /* Read it from struct python_interpreter, which allows for patch releases. */

    uint32_t thread_dict, thread_gilstate_counter, thread_context, thread_context_version;
    uint32_t context_entered;
    uint32_t running_loop_after; /* From 3.13: how far past the end of a PyThreadState asyncio's running loop is. */

    uint32_t type_flags, type_dict_offset, type_shared_keys;
    uint32_t type_base, type_dict, type_members, type_mro;
    uint32_t flag_managed_dict, flag_inline_values; /* Masks for type_flags. */
    uint32_t managed_dict_before;                   /* How far before an instance the pointer to its dict is. */

    uint32_t int_digits, int_digit_bits;
    uint32_t float_value;
    uint32_t tuple_items, list_items;
    uint32_t set_used, set_mask, set_table;
    uint32_t cell_value;
    uint32_t function_closure;
    uint32_t method_self, builtin_self; /* What a Python method, and one in C, is bound to. */

    uint32_t function_code;
    uint32_t module_state;    /* From 3.14. */
    uint32_t generator_frame; /* A pointer up to 3.10, and then the frame itself. */
    uint32_t generator_state, generator_created, generator_executing; /* From 3.11: a byte, and two of its values. */
    uint32_t frame_stack_base;                                        /* Up to 3.10. */
    uint32_t frame_stack_top; /* A pointer, but from 3.10 to 3.13 a count of slots. */

    uint32_t dict_used, dict_keys, dict_values;
    uint32_t keys_size; /* The number of indices up to 3.10, and then one byte: log2 of their size in bytes. */
    uint32_t keys_kind, keys_entry_count, keys_indices;
    uint32_t values_capacity, values_valid, values_items;

    uint32_t code_flags, code_argument_count, code_keyword_count;
    uint32_t code_variables;
    uint32_t code_variable_kinds;             /* From 3.11. */
    uint32_t code_cells, code_free_variables; /* Up to 3.10. */
    uint32_t code_stack_size;
    uint32_t frame_variables, frame_globals;
    uint32_t frame_object_frame; /* From 3.11: where a PyFrameObject points to its _PyInterpreterFrame. */
};

/* From 3.13, _PyRuntime starts with a _Py_DebugOffsets, in which the build publishes its own offsets.
 * These are the positions in it of 64-bit values, and 0 for what it does not have. */
struct python_published {
    uint32_t version;
    uint32_t interpreter_modules;
    uint32_t interpreter_own_gil, own_gil_holder, own_gil_locked; /* All from the start of the interpreter. */
    uint32_t thread_size;
    uint32_t frame_variables;
    struct python_layout layout;
};

struct python_build {
    struct python_layout layout;
    struct python_object_layout objects;
    struct python_published published;
};

/* Oldest first. */
extern const struct python_build python_builds[];
extern const size_t python_build_count;
extern const char python_build_range[]; /* "3.8 to 3.15" */
