/* The local variables of a Python frame, read without running any code in the target. */
#pragma once

#include <sys/types.h>

#include "profile/inspection.h"
#include "symbolize/runtimes/python/dicts.h"

/* Appends the bound variables, arguments first. The frame's thread must not be running. */
void python_read_locals(const struct python_interpreter *interpreter, pid_t tid, uint64_t frame_address,
                        local_list *locals);

/* The code object that the frame runs, or 0. */
uint64_t python_frame_code(struct python_reader *reader, uint64_t frame);

/* Appends the name and value of each bound variable of a function's frame. */
void python_read_frame_variables(struct python_reader *reader, uint64_t frame, python_dict_item_list *variables);

/* Copies the frame's value stack from the bottom, also beyond the part that is in use. Returns the number of slots. */
size_t python_read_value_stack(struct python_reader *reader, uint64_t frame, uint64_t *slots, size_t capacity);
