/* Copies the used part of a thread's stack out of its process. */
#pragma once

#include <sys/types.h>

#include "symbolize/stack_copy.h"

struct stack_owner {
    pid_t pid, tid;
    uint64_t stack_start;    /* The process's first stack pointer. */
    uint64_t thread_pointer; /* 0 if that is not known. */
};

/* In a signal handler on an alternate stack, it copies the stack that was interrupted too. */
void stack_read(const struct stack_owner *owner, uint64_t stack_pointer, struct stack_copy *copy);
