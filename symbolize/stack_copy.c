#include "symbolize/stack_copy.h"

#include <stdlib.h>
#include <string.h>

void *stack_copy_reserve(struct stack_copy *copy, size_t size)
{
    ARRAY_RESERVE(&copy->bytes, copy->bytes.count + size);
    return copy->bytes.items + copy->bytes.count;
}

void stack_copy_commit(struct stack_copy *copy, uint64_t runtime_address, size_t size)
{
    struct stack_segment *segments = copy->segments.items;
    size_t count = copy->segments.count;
    if (count && segments[count - 1].runtime_address + segments[count - 1].size == runtime_address)
        segments[count - 1].size += size;
    else
        ARRAY_PUSH(&copy->segments, (struct stack_segment){runtime_address, size, copy->bytes.count});
    copy->bytes.count += size;
}

bool stack_copy_read(const struct stack_copy *copy, uint64_t runtime_address, uint64_t *word)
{
    ARRAY_EACH(segment, &copy->segments) {
        uint64_t offset = runtime_address - segment->runtime_address;
        if (offset < segment->size && segment->size - offset >= sizeof *word) {
            memcpy(word, copy->bytes.items + segment->offset + offset, sizeof *word);
            return true;
        }
    }
    return false;
}

void stack_copy_deinit(struct stack_copy *copy)
{
    free(copy->segments.items);
    free(copy->bytes.items);
    *copy = (struct stack_copy){0};
}
