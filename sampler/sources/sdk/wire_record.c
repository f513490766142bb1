#include "sampler/sources/sdk/wire_record.h"

#include <math.h>
#include <string.h>

static struct wire_view take(struct wire_view *view, size_t size)
{
    struct wire_view taken = {view->start, size};
    *view = (struct wire_view){view->start + size, view->size - size};
    return taken;
}

static bool is_argument(uint8_t tag)
{
    return tag >= PERFSPY_WIRE_FIELD_TEXT && tag <= PERFSPY_WIRE_FIELD_REAL;
}

static bool is_number(uint8_t tag)
{
    return tag >= PERFSPY_WIRE_FIELD_TASK && tag <= PERFSPY_WIRE_FIELD_REAL && tag != PERFSPY_WIRE_FIELD_TEXT;
}

/* Stops at a field that does not fit, with `fields` still at its tag. */
static bool next_field(struct wire_view *fields, struct wire_field *field)
{
    struct perfspy_wire_field head;
    if (fields->size < sizeof head)
        return false;
    memcpy(&head, fields->start, sizeof head);
    if (!head.tag || sizeof head + head.key_size + head.value_size > fields->size ||
        (is_number(head.tag) && head.value_size != sizeof(uint64_t)))
        return false;
    take(fields, sizeof head);
    field->tag = head.tag;
    field->key = take(fields, head.key_size);
    field->value = take(fields, head.value_size);
    return true;
}

static void read_fields(struct wire_view fields, struct wire_record *record)
{
    struct wire_view all = fields;
    for (struct wire_field field; next_field(&fields, &field);) {
        switch (field.tag) {
        case PERFSPY_WIRE_FIELD_NAME:
            record->name = (struct wire_view){field.value.start, strnlen(field.value.start, field.value.size)};
            break;
        case PERFSPY_WIRE_FIELD_CATEGORY:
            record->category = field.value;
            break;
        case PERFSPY_WIRE_FIELD_TASK:
            memcpy(&record->task, field.value.start, sizeof record->task);
            break;
        case PERFSPY_WIRE_FIELD_FLOW:
            memcpy(&record->flow, field.value.start, sizeof record->flow);
            break;
        case PERFSPY_WIRE_FIELD_VALUE:
            memcpy(&record->value, field.value.start, sizeof record->value);
            break;
        case PERFSPY_WIRE_FIELD_RESIDENT:
            memcpy(&record->resident_bytes, field.value.start, sizeof record->resident_bytes);
            record->has_resident = record->resident_bytes >= 0;
            break;
        default:
            if (is_argument(field.tag))
                record->arguments = all;
        }
    }
    record->is_damaged = fields.size && *fields.start;
}

bool wire_record_next(struct wire_view *bytes, struct wire_record *record)
{
    struct perfspy_wire_record head;
    const size_t frame_size = sizeof head + sizeof record->ts_ns;
    if (bytes->size < frame_size)
        return false;
    memcpy(&head, bytes->start, sizeof head);
    *record = (struct wire_record){.type = head.type, .tid = head.tid, .value = NAN};
    if (head.size < frame_size || head.size > bytes->size) {
        record->is_damaged = true;
        take(bytes, bytes->size);
        return true;
    }
    take(bytes, sizeof head);
    read_fields(take(bytes, head.size - frame_size), record);
    memcpy(&record->ts_ns, take(bytes, sizeof record->ts_ns).start, sizeof record->ts_ns);
    return true;
}

bool wire_argument_next(struct wire_view *arguments, struct wire_field *field)
{
    while (next_field(arguments, field))
        if (is_argument(field->tag))
            return true;
    return false;
}
