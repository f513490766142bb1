/* What a recording of the heap found. Live bytes are a level and not a sum, so the log of changes is the truth, and the
 * profile's samples are only one view of it: see profile/edit/heap.h. */
#pragma once

#include "base/interner.h"

enum heap_change_kind {
    HEAP_ALLOCATED,
    HEAP_FREED,
    HEAP_CARRIED, /* It was live when the profile began, in a stretch that is cut from a longer recording. */
};

/* One sampled block, or without a timeline all those of its kind, thread and stack. */
struct heap_change {
    uint64_t ts_ns;
    uint64_t born_ns;       /* When the block was allocated. */
    double bytes, objects;  /* What it stands for. Neither is negative. */
    uint32_t thread, stack; /* That allocated it. */
    enum heap_change_kind kind;
};

struct heap_log {
    ARRAY(struct heap_change) changes; /* Those of one process are in time order. */
    struct interner merged_changes;

    /* Running totals of the changes, in the order in which they came. */
    double live_bytes, peak_bytes, allocated_bytes;
    uint64_t sample_count;

    uint64_t recording_ns; /* In a segment or a sum of them: when their recording began. */
};

static inline double heap_change_sign(const struct heap_change *change)
{
    return change->kind == HEAP_FREED ? -1 : 1;
}

void heap_log_add(struct heap_log *log, struct heap_change change, bool has_timeline);

/* Leaves an empty log. */
void heap_log_deinit(struct heap_log *log);
