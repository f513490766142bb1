/* Reads the BPF ring, and puts the records of each sample back together as a capture. */
#pragma once

#include "sampler/capture/ebpf/program.h"
#include "sampler/capture/ebpf/ring_map.h"
#include "sampler/capture/ebpf/wake_sources.h"

struct ring_reader {
    struct ring_map map;
    ARRAY(struct assembly) assemblies; /* By writer. */
    event_list *events;
    struct wake_sources wake_sources;
    uint64_t unexplained_wakes;                       /* They are left out. */
    bool has_seen_exec, has_seen_fork, has_seen_code; /* For the caller to clear. */
};

/* Whether or not this fails, ring_reader_close() releases what there is. */
MUST_CHECK struct error *ring_reader_open(struct ring_reader *reader, struct program *program);
void ring_reader_close(struct ring_reader *reader);

/* Appends the samples that are complete, and the wakes. Returns false if it paused with more still to read. */
bool ring_reader_read(struct ring_reader *reader, event_list *events);
