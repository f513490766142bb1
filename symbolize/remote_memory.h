/* Reads another process's memory, without stopping it. `tid` is any of its live threads. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns how many bytes it read before the first page that it could not. */
size_t remote_read_some(pid_t tid, uint64_t runtime_address, void *buffer, size_t size);

bool remote_read(pid_t tid, uint64_t runtime_address, void *buffer, size_t size);

struct remote_span {
    uint64_t runtime_address;
    size_t size;
};

/* Reads many places in few system calls, one after another into `buffer`. What cannot be read becomes zeros. */
void remote_read_spans(pid_t tid, const struct remote_span *spans, size_t count, void *buffer);
