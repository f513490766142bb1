/* Maps a BPF ring, and takes its records in order.
 *
 * libbpf's reader maps all of a ring twice, for the sake of a record that wraps round its end, and the kernel counts
 * both as resident. Our records are small, so this repeats only the first pages. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct ring_map {
    int wakeup_fd; /* Readable when a BPF program asks for a reader, not whenever the ring holds something. */
    size_t size;
    uint64_t *consumed;
    uint64_t *produced; /* The records begin one page after it. */
};

typedef void (*ring_visitor)(void *argument, const void *record, size_t size);

/* Whether or not this fails, ring_map_close() releases what there is. So it does for one that is all zeros. */
MUST_CHECK struct error *ring_map_open(struct ring_map *ring, int ring_fd);
void ring_map_close(struct ring_map *ring);

/* Returns false if it stopped after about `max_size` bytes, with more still to read. */
bool ring_map_consume(struct ring_map *ring, size_t max_size, ring_visitor visit, void *argument);
