#include "sampler/capture/locks/last_waits.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"

/* How long a thread that sweeps have skipped is remembered, as a later sweep may repeat its last capture. */
#define RECALL_NS NS_PER_S

void last_waits_deinit(struct last_waits *waits)
{
    MAP_FREE(&waits->by_tid, free);
}

/* Adds the thread if it is new, in which case it may have run until `now_ns`. */
static struct last_wait *last_wait_of(struct last_waits *waits, pid_t tid, uint64_t now_ns)
{
    struct last_wait *last = map_get_pointer(&waits->by_tid, (uint64_t)tid);
    if (!last) {
        last = MUST_COPY((struct last_wait){.captured_ns = now_ns});
        map_put_pointer(&waits->by_tid, (uint64_t)tid, last);
    }
    return last;
}

static struct last_wait *note_capture(struct last_waits *waits, const struct event *event)
{
    const struct lock_wait *wait = &event->capture.wait;
    struct last_wait *last = last_wait_of(waits, event->tid, event->ts_ns);
    uint64_t address = wait->is_lock ? wait->address : 0;
    bool goes_on = address == last->address && last->swept_ns == waits->swept_ns;
    *last = (struct last_wait){.address = address,
                               .shared_key = address ? wait->shared_key : 0,
                               .waiting_since_ns = goes_on ? last->waiting_since_ns : event->ts_ns,
                               .captured_ns = event->ts_ns,
                               .swept_ns = last->swept_ns,
                               .state = event->capture.state};
    return last;
}

void last_waits_note_capture(struct last_waits *waits, const struct event *event)
{
    if (waits->swept_ns)
        note_capture(waits, event);
}

static bool is_recent(const struct last_waits *waits, const struct last_wait *last)
{
    return MAX(last->swept_ns, last->captured_ns) + RECALL_NS >= waits->swept_ns;
}

void last_waits_note_sweep(struct last_waits *waits, struct event *const *events, size_t count, uint64_t started_ns)
{
    for (size_t i = 0; i < count; i++) {
        const struct event *event = events[i];
        if (event->type == EVENT_CAPTURE)
            note_capture(waits, event)->swept_ns = started_ns;
        for (size_t j = 0; event->type == EVENT_REPEATS && j < event->repeats.count; j++) {
            struct last_wait *last = last_wait_of(waits, event->repeats.items[j].tid, started_ns);
            last->swept_ns = started_ns;
            last->state = event->repeats.items[j].state;
        }
    }
    waits->swept_ns = started_ns;
    MAP_KEEP(entry, &waits->by_tid, is_recent(waits, entry->pointer), free);
}
