#include "sampler/ptrace/stack_reader.h"

#include "bpf/shared.h"
#include "symbolize/remote_memory.h"
#include "symbolize/x86_64.h"

static size_t read_range(pid_t tid, uint64_t start, uint64_t end, struct stack_copy *copy)
{
    size_t size = remote_read_some(tid, start, stack_copy_reserve(copy, end - start), end - start);
    if (size)
        stack_copy_commit(copy, start, size);
    return size;
}

static void read_from(const struct stack_owner *owner, uint64_t stack_pointer, struct stack_copy *copy)
{
    copy->top = stack_top_of(stack_pointer, owner->stack_start, owner->thread_pointer, owner->tid == owner->pid);
    uint64_t end = stack_copy_end(stack_pointer, copy->top);
    if (!read_range(owner->tid, stack_pointer - STACK_RED_ZONE_SIZE, end, copy))
        read_range(owner->tid, stack_pointer, end, copy);
}

void stack_read(const struct stack_owner *owner, uint64_t stack_pointer, struct stack_copy *copy)
{
    read_from(owner, stack_pointer, copy);
    uint64_t interrupted;
    if (x86_64_find_interrupted_stack(copy, &interrupted))
        read_from(owner, interrupted, copy);
}
