/* The names that the threading module has for a live process's threads. */
#pragma once

#include "symbolize/runtimes/python/interpreter.h"
#include "symbolize/runtimes/thread_name.h"

/* Appends what it can read, while the process runs on. Without the threading module that is nothing.
 * `tid` is any live thread, and `runtime_address` is where _PyRuntime is. */
void python_read_thread_names(const struct python_interpreter *interpreter, pid_t tid, uint64_t runtime_address,
                              runtime_thread_name_list *names);
