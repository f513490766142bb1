/* Reads untrusted binary data from front to back. No call reads past the end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The bytes that are yet to be read. Someone else owns them. */
struct cursor {
    const uint8_t *next, *end;
};

/* `bytes` may be NULL if `size` is 0. */
static inline struct cursor cursor_of(const void *bytes, size_t size)
{
    return (struct cursor){bytes, size ? (const uint8_t *)bytes + size : bytes};
}

static inline size_t cursor_left(struct cursor cursor)
{
    return (size_t)(cursor.end - cursor.next);
}

/* Moves past `size` bytes, or to the end if there are fewer, and returns the bytes that it passed. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
    const uint8_t *start = cursor->next;
    cursor->next = size < cursor_left(*cursor) ? start + size : cursor->end;
    return (struct cursor){start, cursor->next};
}

/* Copies the next `size` bytes. If there are fewer, it returns false and does not move. */
static inline bool cursor_read(struct cursor *cursor, void *value, size_t size)
{
    if (size > cursor_left(*cursor))
        return false;
    memcpy(value, cursor_take(cursor, size).next, size);
    return true;
}

/* Reads an unsigned LEB128, which is also protobuf's varint. False if it is cut short, or longer than ten bytes. */
static inline bool cursor_read_varint(struct cursor *cursor, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->next < cursor->end; shift += 7) {
        *value |= (uint64_t)(*cursor->next & 0x7f) << shift;
        if (*cursor->next++ < 0x80)
            return true;
    }
    return false;
}
