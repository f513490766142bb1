/* Takes our own copy of a buffer's records apart. Any bytes are safe. */
#pragma once

#include "base/cursor.h"
#include "perfspy/wire.h"

struct wire_record {
    uint16_t type;
    uint32_t tid;
    uint64_t ts_ns;
    struct cursor name, category;
    uint64_t task, flow;
    double value; /* NAN if it has none. */
    int64_t resident_bytes;
    bool has_resident;
    bool is_damaged;
    struct cursor arguments; /* For wire_argument_next(). */
};

struct wire_field {
    uint8_t tag;
    struct cursor key, value;
};

/* False at the end. */
bool wire_record_next(struct cursor *bytes, struct wire_record *record);

/* A number's value has 8 bytes. False at the end. */
bool wire_argument_next(struct cursor *arguments, struct wire_field *field);
