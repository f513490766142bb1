/* Adds up a profile's spans and counters, by name. */
#pragma once

#include "profile/profile.h"

/* An open span counts with the time that it had lasted when it was last seen. */
struct span_total {
    uint32_t name;
    size_t count, open_count;
    uint64_t self_ns;
    uint64_t total_ns; /* Time that two of them share on one thread and task, as in recursion, counts once. */
    uint64_t median_ns, p90_ns, p99_ns, max_ns; /* By nearest rank, so each is the time of a real span. */
    int64_t memory_bytes;                       /* Recursion counts once here too. */
    bool has_memory;                            /* Whether any of them recorded it. */
};

struct instant_total {
    uint32_t name;
    size_t count;
};

struct counter_total {
    uint32_t name;
    int32_t pid;
    size_t count;
    double min, max, last;
    uint64_t last_ns;
    bool is_bytes;
};

struct event_stats {
    ARRAY(struct span_total) spans;       /* The greatest total first. */
    ARRAY(struct instant_total) instants; /* The most frequent first. */
    ARRAY(struct counter_total) counters; /* In the order of their first values in the profile. */
};

void event_stats_init(struct event_stats *stats, const struct profile *profile);
void event_stats_deinit(struct event_stats *stats);
