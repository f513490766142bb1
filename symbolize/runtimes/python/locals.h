/* The local variables of a Python frame, read without running any code in the target. */
#pragma once

#include <sys/types.h>

#include "symbolize/runtimes/python/interpreter.h"

struct python_local {
    char *name;
    char *value; /* As repr() would give it, cut short with "..."; "<TYPE at 0xADDRESS>" for other types. */
    bool is_argument;
};

typedef ARRAY(struct python_local) python_local_list;

/* Appends the bound variables, arguments first. The frame's thread must not be running. */
void python_read_locals(const struct python_interpreter *interpreter, pid_t tid, uint64_t frame_address,
                        python_local_list *locals);
void python_local_list_deinit(python_local_list *locals);
