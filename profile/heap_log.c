#include "profile/heap_log.h"

#include <sys/param.h>

void heap_log_add(struct heap_log *log, struct heap_change change, bool has_timeline)
{
    log->live_bytes += heap_change_sign(&change) * change.bytes;
    log->peak_bytes = MAX(log->peak_bytes, log->live_bytes);
    if (change.kind == HEAP_ALLOCATED) {
        log->allocated_bytes += change.bytes;
        log->sample_count++;
    }
    if (has_timeline) {
        ARRAY_PUSH(&log->changes, change);
        return;
    }
    const uint32_t key[] = {change.thread, change.stack, change.kind};
    uint32_t index = interner_add(&log->merged_changes, key, sizeof key);
    if (index == log->changes.count)
        ARRAY_PUSH(&log->changes,
                   (struct heap_change){.thread = change.thread, .stack = change.stack, .kind = change.kind});
    log->changes.items[index].bytes += change.bytes;
    log->changes.items[index].objects += change.objects;
}

void heap_log_deinit(struct heap_log *log)
{
    free(log->changes.items);
    interner_deinit(&log->merged_changes);
    *log = (struct heap_log){0};
}
