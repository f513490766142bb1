#include "sampler/capture/heap/records.h"

#include <sys/param.h>

#include "base/memory.h"
#include "preload/wire.h"

#define MAX_WEIGHT (UINT64_C(1) << 48)

/* Copies the start of a record, which need not be aligned. */
static bool take(const uint8_t **bytes, size_t *size, void *part, size_t part_size)
{
    if (*size < part_size)
        return false;
    memcpy(part, *bytes, part_size);
    *bytes += part_size;
    *size -= part_size;
    return true;
}

static pid_t find_tid(struct heap_reader *reader, uint32_t inner_tid)
{
    pid_t tid = reader->has_own_pids ? inner_tids_find(&reader->tids, reader->pid, inner_tid, reader->earliest_ns) : 0;
    return tid ?: (pid_t)inner_tid;
}

static bool is_sound(const struct heap_sample_record *record, size_t rest_size)
{
    const struct runtime_result *runtime = &record->runtime;
    return record->key && record->block_size && record->weight < MAX_WEIGHT && (int32_t)record->inner_tid > 0 &&
           record->item_count <= rest_size / sizeof(struct runtime_item) && runtime->runtime_id < RUNTIME_COUNT &&
           (!runtime->has_frames || (runtime->runtime_id != RUNTIME_NONE && record->item_count));
}

static bool read_sample(struct heap_reader *reader, const uint8_t *bytes, size_t size)
{
    struct heap_sample_record record;
    if (!take(&bytes, &size, &record, sizeof record) || !is_sound(&record, size))
        return false;
    struct event *event =
        event_new(EVENT_CAPTURE, reader->earliest_ns, reader->pid, find_tid(reader, record.inner_tid));
    event_set_name(event, record.name);
    struct capture *capture = &event->capture;
    *capture = (struct capture){.weight = record.weight,
                                .block = {record.key, record.block_size},
                                .whereabouts = IN_PROGRAM,
                                .inner_tid = (pid_t)record.inner_tid,
                                .pthread = record.pthread,
                                .registers.known = (register_mask)(record.known_registers & ALL_REGISTERS),
                                .stack.top = record.stack_top,
                                .runtime = record.runtime};
    memcpy(capture->registers.values, record.registers, sizeof record.registers);
    for (struct runtime_item item; record.item_count-- && take(&bytes, &size, &item, sizeof item);) {
        item.kind = item.kind == ITEM_ENTRY ? ITEM_ENTRY : ITEM_FRAME;
        capture_add_runtime_item(capture, &item);
    }
    if (size) {
        memcpy(stack_copy_reserve(&capture->stack, size), bytes, size);
        stack_copy_commit(&capture->stack, record.registers[REGISTER_SP], size);
        capture->guessed_weight = reader->is_code_doubtful ? record.weight : 0;
    }
    event_queue_push(reader->queue, event);
    return true;
}

static bool read_free(struct heap_reader *reader, const uint8_t *bytes, size_t size)
{
    struct heap_free_record record;
    if (!take(&bytes, &size, &record, sizeof record))
        return false;
    struct event *event = event_new(EVENT_FREE, reader->earliest_ns, reader->pid, reader->pid);
    event->freed = (struct heap_block){record.key, (uint64_t)record.pages * HEAP_PAGE_SIZE};
    event_queue_push(reader->queue, event);
    return true;
}

static bool read_code(struct heap_reader *reader, const uint8_t *bytes, size_t size)
{
    struct heap_code_record record;
    if (!take(&bytes, &size, &record, sizeof record) || record.code.runtime_id == RUNTIME_NONE ||
        record.code.runtime_id >= RUNTIME_COUNT)
        return false;
    uint64_t parts_size = 0;
    for (int i = 0; i < CODE_PART_COUNT; i++) {
        const struct code_part *part = &record.code.parts[i];
        if (i != CODE_LINE_TABLE && part->size && part->width != 1 && part->width != 2 && part->width != 4)
            return false;
        parts_size += part->size;
    }
    if (parts_size != size)
        return false;
    struct event *event = event_new(EVENT_RUNTIME_CODE, 0, reader->pid, reader->pid);
    event->code.header = record.code;
    ARRAY_RESERVE(&event->code.bytes, size + 1);
    ARRAY_EXTEND(&event->code.bytes, bytes, size);
    event_queue_push(reader->queue, event);
    return true;
}

static bool read_record(struct heap_reader *reader, enum heap_record_type type, const uint8_t *bytes, size_t size)
{
    switch (type) {
    case HEAP_RECORD_SAMPLE:
        return read_sample(reader, bytes, size);
    case HEAP_RECORD_FREE:
        return read_free(reader, bytes, size);
    case HEAP_RECORD_CODE:
        return read_code(reader, bytes, size);
    case HEAP_RECORD_END:
        return reader->has_ended = true;
    }
    return false;
}

bool heap_records_read(struct heap_reader *reader, const uint8_t *bytes, size_t size)
{
    for (struct heap_record header; size >= sizeof header; bytes += header.size, size -= header.size) {
        memcpy(&header, bytes, sizeof header);
        reader->earliest_ns = MIN(MAX(header.ts_ns, reader->earliest_ns), reader->latest_ns);
        if (header.size < sizeof header || header.size > size || !read_record(reader, header.type, bytes, header.size))
            return false;
    }
    return !size;
}
