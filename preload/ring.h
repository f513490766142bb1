/* The memory that perfspy reads, and the one lock of the library. Nothing here waits for perfspy. */
#pragma once

#include "preload/blocks.h"
#include "preload/wire.h"

enum {
    RING_CODE_SLOTS = 4096
};

/* It fills whole pages, so that the kernel can wipe it. */
extern struct ring {
    _Alignas(WIPED_ALIGNMENT) uint32_t lock;
    int32_t pid; /* Tells the process from a child of vfork(), which shares all this. */
    struct ring_session {
        bool has_ended, is_flushed;
        uint32_t last_key;
        uint64_t live_count;    /* Room is kept for a record of each one's release, so none is ever lost. */
        uint64_t period_ns;     /* What a sample must be worth: the ordered period, or more if samples are slow. */
        uint64_t paid_until_ns; /* When the samples so far will have had their periods. */
        uint64_t code_cleared_ns;
        uint64_t sent_code[RING_CODE_SLOTS]; /* Fingerprints. */
    } session;
    struct heap_shared shared;
} ring __attribute__((visibility("hidden")));

/* For what perfspy or another thread may be writing. */
#define PEEK(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)

struct ring_hold {
    uint64_t signal_mask, countdown;
    int errno_before;
};

/* Takes the lock until the end of the scope, and keeps errno. Signals are blocked meanwhile, as a handler might
 * allocate or never return. Nothing is sampled, as another preloaded library might allocate within a call of ours. */
#define HOLD_RING __attribute__((cleanup(ring_release))) struct ring_hold ring_held = ring_acquire()
struct ring_hold ring_acquire(void);
void ring_release(const struct ring_hold *hold);

uint64_t ring_used(void);

/* Whether there is room for that many bytes, and for the release of one more block. */
bool ring_has_room(size_t size);

/* Needs the lock, and room. `record` is followed by the rest of its size. */
void ring_put(const struct heap_record *record);
