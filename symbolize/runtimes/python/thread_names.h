/* The names that the threading module has for a live process's threads. */
#pragma once

#include <sys/types.h>

#include "symbolize/runtimes/python/interpreter.h"

struct python_thread_name {
    uint64_t thread_id; /* What pthread_self() gives. */
    pid_t inner_tid;    /* In the process's own PID namespace. After a fork, older versions leave the parent's here. */
    char *name;
};

typedef ARRAY(struct python_thread_name) python_thread_name_list;

/* Appends what it can read, while the process runs on. Without the threading module that is nothing.
 * `tid` is any live thread, and `runtime_address` is where _PyRuntime is. */
void python_read_thread_names(const struct python_interpreter *interpreter, pid_t tid, uint64_t runtime_address,
                              python_thread_name_list *names);
void python_thread_name_list_deinit(python_thread_name_list *names);
