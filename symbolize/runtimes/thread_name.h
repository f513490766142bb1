/* The name that a runtime has for one of its threads. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <sys/types.h>

#include "base/array.h"

struct runtime_thread_name {
    uint64_t thread_id; /* What pthread_self() gives. */
    pid_t inner_tid;    /* In the process's own PID namespace. After a fork, older versions leave the parent's here. */
    char *name;
};

typedef ARRAY(struct runtime_thread_name) runtime_thread_name_list;

static inline void runtime_thread_name_list_deinit(runtime_thread_name_list *names)
{
    ARRAY_FREE(thread, names, free(thread->name));
}
