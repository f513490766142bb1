/* Turns what the heap library wrote into events. The target can write anything there. */
#pragma once

#include "sampler/capture/backend.h"
#include "sampler/target/inner_tids.h"

struct heap_reader {
    struct event_queue *queue;
    pid_t pid;
    bool has_own_pids; /* It is in another PID namespace. */
    struct inner_tids tids;

    /* A record's time is kept between these, as the process may have a clock of its own. The first follows the records.
     */
    uint64_t earliest_ns, latest_ns;
    bool is_code_doubtful; /* Code may have been replaced since the records were written. */
    bool has_ended;        /* The program has begun to exit. */
};

/* Queues the events. False if it met a record that makes no sense, and left the rest. */
bool heap_records_read(struct heap_reader *reader, const uint8_t *bytes, size_t size);
