/* Takes our own copy of a buffer's records apart. Any bytes are safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "perfspy/wire.h"

/* Bytes with no NUL after them. Reading moves `start` on. */
struct wire_view {
    const char *start;
    size_t size;
};

struct wire_record {
    uint16_t type;
    uint32_t tid;
    uint64_t ts_ns;
    struct wire_view name, category;
    uint64_t task, flow;
    double value; /* NAN if it has none. */
    int64_t resident_bytes;
    bool has_resident;
    bool is_damaged;
    struct wire_view arguments; /* For wire_argument_next(). */
};

struct wire_field {
    uint8_t tag;
    struct wire_view key, value;
};

/* False at the end. */
bool wire_record_next(struct wire_view *bytes, struct wire_record *record);

/* A number's value has 8 bytes. False at the end. */
bool wire_argument_next(struct wire_view *arguments, struct wire_field *field);
