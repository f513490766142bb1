#include "sampler/capture/ebpf/sideband.h"

#include <string.h>
#include <time.h>

#include "sampler/capture/mapped_file.h"
#include "sampler/kernel_clock.h"

enum {
    DATA_SIZE = 256 << 10
};

/* The kernel's headers describe these only in comments. Each ends with its time. */
union record {
    struct perf_event_header header;
    struct {
        struct perf_event_header header;
        pid_t pid, tid;
        uint64_t start, size, file_offset;
        uint32_t major, minor;
        uint64_t inode, inode_generation;
        uint32_t protection, flags;
        char path[];
    } mapping;
    struct {
        struct perf_event_header header;
        pid_t pid, tid;
        char name[];
    } name;
    struct {
        struct perf_event_header header;
        pid_t pid, parent, tid;
    } fork;
    char bytes[UINT16_MAX + 1];
};

struct error *sideband_open(struct sideband *sideband)
{
    *sideband = (struct sideband){0};
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
        .sample_id_all = true,
        .mmap = true,
        .mmap2 = true,
        .comm = true,
        .comm_exec = true,
        .task = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .watermark = true,
        .wakeup_watermark = DATA_SIZE / 4,
    };
    TRY(perf_events_open(&attributes, &sideband->fds));
    ARRAY_EACH(fd, &sideband->fds) {
        struct perf_event_mmap_page *buffer;
        TRY(perf_buffer_map(*fd, DATA_SIZE, &buffer));
        ARRAY_PUSH(&sideband->buffers, buffer);
    }
    return NULL;
}

void sideband_close(struct sideband *sideband)
{
    ARRAY_FREE(buffer, &sideband->buffers, perf_buffer_unmap(*buffer));
    perf_events_close(&sideband->fds);
}

static struct event *translate(const union record *record)
{
    uint64_t ts_ns;
    memcpy(&ts_ns, record->bytes + record->header.size - sizeof ts_ns, sizeof ts_ns);
    ts_ns = kernel_clock_to_ours(ts_ns);
    if (record->header.type == PERF_RECORD_MMAP2) {
        struct maps_entry entry = {
            .start = record->mapping.start,
            .end = record->mapping.start + record->mapping.size,
            .file_offset = record->mapping.file_offset,
            .inode = record->mapping.inode,
            .path = record->mapping.path,
        };
        return mapped_file_event(ts_ns, record->mapping.pid, record->mapping.tid, &entry);
    }
    if (record->header.type == PERF_RECORD_COMM && (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)) {
        struct event *event = event_new(EVENT_PROGRAM, ts_ns, record->name.pid, record->name.tid);
        event_set_name(event, record->name.name);
        return event;
    }
    if (record->header.type == PERF_RECORD_EXIT && record->fork.pid == record->fork.tid)
        return event_new(EVENT_EXIT, ts_ns, record->fork.pid, record->fork.tid);
    if (record->header.type == PERF_RECORD_FORK) {
        struct event *event = event_new(EVENT_FORK, ts_ns, record->fork.pid, record->fork.tid);
        event->parent = record->fork.parent;
        return event;
    }
    return NULL;
}

void sideband_read(struct sideband *sideband, event_list *events)
{
    union record record;
    ARRAY_EACH(buffer, &sideband->buffers) {
        while (perf_buffer_read(*buffer, &record, sizeof record)) {
            sideband->has_lost_records |= record.header.type == PERF_RECORD_LOST;
            struct event *event = translate(&record);
            if (event)
                ARRAY_PUSH(events, event);
        }
    }
}
