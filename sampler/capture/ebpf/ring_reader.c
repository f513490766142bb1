#include "sampler/capture/ebpf/ring_reader.h"

#include <string.h>

#include "base/memory.h"
#include "sampler/kernel_clock.h"

enum {
    /* With deep stacks the ring may never run dry, and the other work must get its turn. */
    MAX_SIZE_PER_READ = 16 << 20
};

struct assembly {
    struct event *event;
    struct event *code;     /* Interpreted code that still lacks some of its bytes. */
    size_t last_stack_size; /* The best guess at the next one's. */
};

static void add_piece(struct capture *capture, const struct piece_record *piece)
{
    if (piece->header.type == RECORD_STACK) {
        memcpy(stack_copy_reserve(&capture->stack, piece->size), piece + 1, piece->size);
        stack_copy_commit(&capture->stack, piece->address, piece->size);
        return;
    }
    if (piece->header.type == RECORD_HELD_LOCK) {
        ARRAY_PUSH(&capture->held, (struct held_lock){.address = piece->address});
        return;
    }
    if (piece->header.type == RECORD_RUNTIME_ITEMS) {
        const struct runtime_item *items = (const struct runtime_item *)(piece + 1);
        ARRAY_RESERVE(&capture->runtime_items, capture->runtime_items.count + piece->size / sizeof *items);
        for (size_t i = 0; i < piece->size / sizeof *items; i++)
            capture_add_runtime_item(capture, &items[i]);
        return;
    }
    const uint64_t *addresses = (const uint64_t *)(piece + 1);
    for (size_t i = 0; i < piece->size / sizeof *addresses; i++)
        ARRAY_PUSH(&capture->kernel_frames, addresses[i]);
}

static void complete(struct event *event, const struct sample_record *sample)
{
    event->ts_ns = kernel_clock_to_ours(sample->ts_ns);
    event_set_thread(event, &sample->thread, sample->registers);
    event->tick = (uint16_t)sample->tick;
    event->capture.weight = sample->weight;
    event->capture.runtime = sample->runtime;
    event->capture.stack.top = sample->stack_top;
}

static void add_to_code(struct ring_reader *reader, struct assembly *assembly, const struct record_header *header)
{
    if (header->type == RECORD_RUNTIME_CODE) {
        event_free(assembly->code);
        assembly->code = event_new(EVENT_RUNTIME_CODE, 0, 0, 0);
        assembly->code->code.header = ((const struct code_record *)header)->code;
    }
    struct copied_code *code = &assembly->code->code;
    size_t size = 0;
    for (int i = 0; i < CODE_PART_COUNT; i++)
        size += code->header.parts[i].size;
    ARRAY_RESERVE(&code->bytes, size + 1);
    if (header->type == RECORD_RUNTIME_CODE_BYTES) {
        const struct piece_record *piece = (const struct piece_record *)header;
        memcpy(code->bytes.items + code->bytes.count, piece + 1, piece->size);
        code->bytes.count += piece->size;
    }
    if (code->bytes.count == size)
        ARRAY_PUSH(reader->events, TAKE_POINTER(assembly->code));
}

static void add_wake(struct ring_reader *reader, const struct wake_record *record)
{
    struct wake_report report;
    if (!wake_sources_explain(&reader->wake_sources, record, &report)) {
        reader->unexplained_wakes++;
        return;
    }
    struct event *event =
        event_new(EVENT_WAKE, kernel_clock_to_ours(record->ts_ns), (pid_t)record->pid, (pid_t)record->tid);
    event->wake = report;
    ARRAY_PUSH(reader->events, event);
}

static void on_record(void *argument, const void *record, size_t size)
{
    (void)size;
    struct ring_reader *reader = argument;
    const struct record_header *header = record;
    reader->has_seen_exec |= header->type == RECORD_EXEC;
    reader->has_seen_fork |= header->type == RECORD_FORK;
    reader->has_seen_code |= header->type == RECORD_CODE_CHANGE;
    if (header->type == RECORD_WAKE)
        add_wake(reader, record);
    if (header->type > RECORD_SAMPLE)
        return;
    while (reader->assemblies.count <= header->writer)
        ARRAY_PUSH(&reader->assemblies, (struct assembly){0});
    struct assembly *assembly = &reader->assemblies.items[header->writer];

    /* Anything left over is the start of a sample that did not fit, which the BPF program has counted. */
    if (header->index == 0 || !assembly->event) {
        event_free(assembly->event);
        assembly->event = event_new(EVENT_CAPTURE, 0, 0, 0);
        ARRAY_RESERVE(&assembly->event->capture.stack.bytes, assembly->last_stack_size);
    }
    if (header->type == RECORD_SAMPLE) {
        complete(assembly->event, record);
        assembly->last_stack_size = assembly->event->capture.stack.bytes.count;
        ARRAY_PUSH(reader->events, TAKE_POINTER(assembly->event));
    } else if (header->type == RECORD_RUNTIME_CODE || header->type == RECORD_RUNTIME_CODE_BYTES) {
        add_to_code(reader, assembly, header);
    } else if (header->type == RECORD_GOROUTINE) {
        assembly->event->capture.stack.goroutine = ((const struct goroutine_record *)record)->goroutine;
    } else {
        add_piece(&assembly->event->capture, record);
    }
}

struct error *ring_reader_open(struct ring_reader *reader, struct program *program)
{
    *reader = (struct ring_reader){.wake_sources = {program_name_kernel_address, program}};
    return ring_map_open(&reader->map, program->ring_fd);
}

void ring_reader_close(struct ring_reader *reader)
{
    ring_map_close(&reader->map);
    ARRAY_EACH(assembly, &reader->assemblies) {
        event_free(assembly->event);
        event_free(assembly->code);
    }
    free(reader->assemblies.items);
    wake_sources_deinit(&reader->wake_sources);
}

bool ring_reader_read(struct ring_reader *reader, event_list *events)
{
    reader->events = events;
    return ring_map_consume(&reader->map, MAX_SIZE_PER_READ, on_record, reader);
}
