/* The kernel's timestamped records of each mapping, exec, fork and exit on the machine. Its EVENT_EXIT is of a main
 * thread, which others may outlive. */
#pragma once

#include "sampler/capture/perf_events.h"
#include "sampler/event.h"

struct sideband {
    fd_list fds; /* Each becomes readable when its buffer is filling up. */
    ARRAY(struct perf_event_mmap_page *) buffers;
    bool has_lost_records;
};

/* Whether or not this fails, sideband_close() releases what there is. */
MUST_CHECK struct error *sideband_open(struct sideband *sideband);
void sideband_close(struct sideband *sideband);

/* Appends an event for each new record, whatever its process, in no order. Mapped files are not opened. */
void sideband_read(struct sideband *sideband, event_list *events);
