#include "sampler/sources/sdk/wire_record.h"

#include <math.h>
#include <string.h>

static bool is_argument(uint8_t tag)
{
    return tag >= PERFSPY_WIRE_FIELD_TEXT && tag <= PERFSPY_WIRE_FIELD_REAL;
}

static bool is_number(uint8_t tag)
{
    return tag >= PERFSPY_WIRE_FIELD_TASK && tag <= PERFSPY_WIRE_FIELD_REAL && tag != PERFSPY_WIRE_FIELD_TEXT;
}

/* Stops at a field that does not fit, with `fields` still at its tag. */
static bool next_field(struct cursor *fields, struct wire_field *field)
{
    struct perfspy_wire_field head;
    struct cursor rest = *fields;
    if (!cursor_read(&rest, &head, sizeof head) || !head.tag ||
        (size_t)head.key_size + head.value_size > cursor_left(rest) ||
        (is_number(head.tag) && head.value_size != sizeof(uint64_t)))
        return false;
    *fields = rest;
    field->tag = head.tag;
    field->key = cursor_take(fields, head.key_size);
    field->value = cursor_take(fields, head.value_size);
    return true;
}

static void read_fields(struct cursor fields, struct wire_record *record)
{
    struct cursor all = fields;
    for (struct wire_field field; next_field(&fields, &field);) {
        switch (field.tag) {
        case PERFSPY_WIRE_FIELD_NAME:
            record->name =
                cursor_of(field.value.next, strnlen((const char *)field.value.next, cursor_left(field.value)));
            break;
        case PERFSPY_WIRE_FIELD_CATEGORY:
            record->category = field.value;
            break;
        case PERFSPY_WIRE_FIELD_TASK:
            cursor_read(&field.value, &record->task, sizeof record->task);
            break;
        case PERFSPY_WIRE_FIELD_FLOW:
            cursor_read(&field.value, &record->flow, sizeof record->flow);
            break;
        case PERFSPY_WIRE_FIELD_VALUE:
            cursor_read(&field.value, &record->value, sizeof record->value);
            break;
        case PERFSPY_WIRE_FIELD_RESIDENT:
            cursor_read(&field.value, &record->resident_bytes, sizeof record->resident_bytes);
            record->has_resident = record->resident_bytes >= 0;
            break;
        default:
            if (is_argument(field.tag))
                record->arguments = all;
        }
    }
    record->is_damaged = cursor_left(fields) && *fields.next;
}

bool wire_record_next(struct cursor *bytes, struct wire_record *record)
{
    struct perfspy_wire_record head;
    const size_t frame_size = sizeof head + sizeof record->ts_ns;
    size_t size = cursor_left(*bytes);
    if (size < frame_size || !cursor_read(bytes, &head, sizeof head))
        return false;
    *record = (struct wire_record){.type = head.type, .tid = head.tid, .value = NAN};
    if (head.size < frame_size || head.size > size) {
        record->is_damaged = true;
        cursor_take(bytes, size);
        return true;
    }
    read_fields(cursor_take(bytes, head.size - frame_size), record);
    cursor_read(bytes, &record->ts_ns, sizeof record->ts_ns);
    return true;
}

bool wire_argument_next(struct cursor *arguments, struct wire_field *field)
{
    while (next_field(arguments, field))
        if (is_argument(field->tag))
            return true;
    return false;
}
