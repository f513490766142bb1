/* The fixed records in which the perfspy program gives a profile's statistics to perfspy_load_statistics().
 *
 * `perfspy --sdk-statistics-v1 FILE` prints a summary, a row for each function, a row for each span, and then texts
 * that each end in a NUL. Numbers are in the machine's byte order. Programs keep the header that they were built with,
 * so this layout never changes: a new one gets a new option, and perfspy goes on answering the old one. */
#ifndef PERFSPY_RECORDS_H
#define PERFSPY_RECORDS_H

#include <stdint.h>

#define PERFSPY_RECORDS_OPTION "--sdk-statistics-v1"
#define PERFSPY_RECORDS_MAGIC UINT64_C(0x3174617473797073) /* "spystat1" */

/* The title is the first text. */
struct perfspy_records_summary {
    uint64_t magic, function_count, span_count, text_size;
    uint64_t samples, lost_samples, lost_events;
    double duration_s;
};

/* A function has only a name, `self_ms` and `total_ms`. */
struct perfspy_records_row {
    uint64_t name; /* Its offset among the texts. */
    uint64_t count;
    double self_ms, total_ms, median_ms, p90_ms, p99_ms, max_ms;
    int64_t memory_bytes;
};

#endif
