/* Opening perf events, and reading the buffers that they write to. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/array.h"
#include "base/error.h"

typedef ARRAY(int) fd_list;

/* A disabled hardware watchpoint on user code's writes to that address, with times on CLOCK_MONOTONIC. */
struct perf_event_attr perf_watchpoint(uint64_t runtime_address, uint64_t size, uint64_t sample_type);

/* Opens the event for one thread on any CPU. -1, with errno set, on failure. */
int perf_event_open_on_thread(struct perf_event_attr *attributes, pid_t tid);

/* Opens the event on each online CPU, for all processes. On failure, those opened so far are in `fds`. */
MUST_CHECK struct error *perf_events_open(struct perf_event_attr *attributes, fd_list *fds);
void perf_events_close(fd_list *fds);

/* Whether each online CPU has one of these enabled events. When a CPU goes offline, the kernel ends its events for
 * good. They must have been opened with PERF_FORMAT_TOTAL_TIME_ENABLED. */
bool perf_events_cover_all_cpus(const fd_list *fds);

/* `data_size` is a power of two, and at least a page. */
MUST_CHECK struct error *perf_buffer_map(int fd, size_t data_size, struct perf_event_mmap_page **buffer);
void perf_buffer_unmap(struct perf_event_mmap_page *buffer);

/* Copies out as much of the next record as fits. False if there is none. */
bool perf_buffer_read(struct perf_event_mmap_page *buffer, void *record, size_t capacity);
