/* The parts of a thread's stack that were copied at one instant. All zeros is an empty copy. */
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "symbolize/go/goroutine.h"

struct stack_segment {
    uint64_t runtime_address;
    size_t size;
    size_t offset; /* Into the copy's bytes. */
};

struct stack_copy {
    ARRAY(struct stack_segment) segments;
    ARRAY(uint8_t) bytes;
    uint64_t top; /* Where the stack begins, or 0 if that is not known. */
    struct goroutine goroutine;
};

/* Room for `size` more bytes, of which stack_copy_commit() keeps the first `size` as the memory at that address. */
void *stack_copy_reserve(struct stack_copy *copy, size_t size);
void stack_copy_commit(struct stack_copy *copy, uint64_t runtime_address, size_t size);

/* False if the word was not copied. */
bool stack_copy_read(const struct stack_copy *copy, uint64_t runtime_address, uint64_t *word);

void stack_copy_deinit(struct stack_copy *copy);
