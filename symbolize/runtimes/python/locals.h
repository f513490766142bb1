/* The local variables of a Python frame, read without running any code in the target. */
#pragma once

#include <sys/types.h>

#include "profile/inspection.h"
#include "symbolize/runtimes/python/interpreter.h"

/* Appends the bound variables, arguments first. The frame's thread must not be running. */
void python_read_locals(const struct python_interpreter *interpreter, pid_t tid, uint64_t frame_address,
                        local_list *locals);
