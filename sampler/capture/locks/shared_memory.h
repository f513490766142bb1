/* Relates a process's addresses to places in the memory that it shares with others. All zeros is nothing read yet. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/array.h"

/* A byte of a file, or of the hidden file behind anonymous or System V shared memory. */
struct shared_place {
    uint64_t file; /* A hash of its identity; 0 for private memory. */
    uint64_t offset;
};

struct shared_mapping {
    uint64_t start, end;
    struct shared_place place; /* Of `start`. */
};

struct shared_memory {
    ARRAY(struct shared_mapping) mappings; /* In address order. */
    uint64_t read_ns, rested_ns;           /* When they were last read, and when they may be again. */
};

void shared_memory_deinit(struct shared_memory *memory);

/* Reads the mappings again if they are from before `since_ns`. Returns false if they remain older than that, because
 * reading them is limited to a small share of the time. */
bool shared_memory_refresh(struct shared_memory *memory, pid_t tid, uint64_t since_ns);

struct shared_place shared_memory_place(const struct shared_memory *memory, uint64_t runtime_address);

/* 0 if the process does not map it. */
uint64_t shared_memory_address(const struct shared_memory *memory, struct shared_place place);

/* A key that is the same in every process that maps the place; 0 for private memory. */
uint64_t shared_place_key(struct shared_place place);
