#include "symbolize/locks/waits/monitor.h"

#include "symbolize/remote_memory.h"

enum {
    SEARCHED_SIZE = 1024,
    MIN_ADDRESS = 1 << 16,
    MARK_HAS_MONITOR = 2,
};

static bool follow(pid_t tid, uint64_t *pointer)
{
    return *pointer >= MIN_ADDRESS && *pointer % sizeof *pointer == 0 &&
           remote_read(tid, *pointer, pointer, sizeof *pointer);
}

/* A monitor's second word points to its Java object, through a handle in later versions. The first word of that object
 * points back, with a tag. */
static bool is_monitor(pid_t tid, uint64_t address)
{
    const int max_steps = 3;
    uint64_t word = address + sizeof word;
    for (int step = 0; step < max_steps && follow(tid, &word); step++)
        if (step && word == (address | MARK_HAS_MONITOR))
            return true;
    return false;
}

uint64_t monitor_find(pid_t tid, const struct stack_copy *stack, uint64_t stack_pointer)
{
    uint64_t word, saved;
    for (uint64_t slot = stack_pointer; slot < stack_pointer + SEARCHED_SIZE && stack_copy_read(stack, slot, &word);
         slot += sizeof word)
        if (!stack_copy_read(stack, word, &saved) && is_monitor(tid, word))
            return word;
    return 0;
}
