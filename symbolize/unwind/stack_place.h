/* A place on the stack, from what the stack or frame pointer held when a run of instructions began. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct stack_place {
    enum {
        FROM_UNKNOWN,
        FROM_SP,
        FROM_FP
    } base;
    int64_t offset;
};

static inline bool stack_place_is(struct stack_place a, struct stack_place b)
{
    return a.base != FROM_UNKNOWN && a.base == b.base && a.offset == b.offset;
}
