/* Runs the walk of bpf/runtimes/python/ on the thread that allocates. Which frames it has now is then certain. */
#include <sys/param.h>

#include "preload/capture.h"
#include "preload/ring.h"
#include "preload/runtime.h"

#define CODE_RECALL_NS UINT64_C(4000000000) /* An endless recording forgets code that has not come for 10 s. */

enum {
    CHUNK_SIZE = 1024,
    CHUNK_SLOTS = 1024,
    MAX_PREFETCHED = 256,
    MAX_CODE_SIZE = 320 << 10,
};

struct chunk {
    uint64_t address;
    uint64_t walk_number; /* Of the walk that it is fresh for. */
    uint64_t used_number; /* Of the last walk that read it. */
};

/* A walk mostly reads what the last one did, so all of that is fetched in one system call. */
static struct {
    uint64_t walk_number;
    struct chunk chunks[CHUNK_SLOTS];
    uint8_t bytes[CHUNK_SLOTS][CHUNK_SIZE];
    uint32_t used[MAX_PREFETCHED], used_count;
    struct iovec to[MAX_PREFETCHED], from[MAX_PREFETCHED];
} cache;

struct python_walker {
    struct python_walk walk;
    struct heap_sample_record *record;
    struct runtime_item *items;
    size_t capacity;
    bool is_cut;
};

#define WALKER_FUNCTION static
#define WALKER_LARGE_FUNCTION static
#define WALKER_REPEAT(count, step, walker) \
    for (__u32 loop_index = 0; loop_index < (count) && !(step)(loop_index, &(walker)); loop_index++) { \
    }

static void prefetch(void)
{
    cache.walk_number++;
    for (uint32_t i = 0; i < cache.used_count; i++) {
        cache.to[i] = (struct iovec){cache.bytes[cache.used[i]], CHUNK_SIZE};
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        cache.from[i] = (struct iovec){(void *)cache.chunks[cache.used[i]].address, CHUNK_SIZE};
    }
    size_t fetched = cache.used_count ? capture_read(cache.to, cache.from, cache.used_count) / CHUNK_SIZE : 0;
    for (size_t i = 0; i < fetched; i++)
        cache.chunks[cache.used[i]].walk_number = cache.walk_number;
    cache.used_count = 0;
}

static const uint8_t *fetch(uint64_t address)
{
    uint32_t slot = (uint32_t)(hash_u64(address) % CHUNK_SLOTS);
    struct chunk *chunk = &cache.chunks[slot];
    if (chunk->address != address || chunk->walk_number != cache.walk_number) {
        if (!address || capture_read_range(cache.bytes[slot], address, CHUNK_SIZE) != CHUNK_SIZE)
            return NULL;
        chunk->address = address;
        chunk->walk_number = cache.walk_number;
    }
    if (chunk->used_number != cache.walk_number && cache.used_count < MAX_PREFETCHED)
        cache.used[cache.used_count++] = slot;
    chunk->used_number = cache.walk_number;
    return cache.bytes[slot];
}

static bool walker_read(struct python_walker *walker, __u64 address, void *buffer, size_t size)
{
    (void)walker;
    for (size_t done = 0; done < size;) {
        size_t offset = (address + done) % CHUNK_SIZE, count = MIN(size - done, CHUNK_SIZE - offset);
        const uint8_t *bytes = fetch(address + done - offset);
        if (!bytes)
            return false;
        memcpy((uint8_t *)buffer + done, bytes + offset, count);
        done += count;
    }
    return true;
}

static void walker_emit(struct python_walker *walker, enum runtime_item_kind kind, __u64 value, __s32 offset)
{
    if (kind == ITEM_RESTART)
        walker->record->item_count = 0;
    else if (walker->record->item_count < walker->capacity)
        walker->items[walker->record->item_count++] = (struct runtime_item){value, offset, kind};
    else
        walker->is_cut = true;
}

static bool walker_keep_code(struct python_walker *walker)
{
    static struct {
        struct heap_code_record record;
        uint8_t parts[MAX_CODE_SIZE];
    } copy;
    const struct runtime_code *code = &walker->walk.code;
    uint64_t *sent = &ring.session.sent_code[hash_u64(code->fingerprint) % RING_CODE_SLOTS];
    if (*sent == code->fingerprint)
        return true;
    uint32_t size = 0;
    for (const struct code_part *part = code->parts; part < code->parts + CODE_PART_COUNT; size += part++->size)
        if (part->size > MAX_CODE_SIZE - size || !walker_read(walker, part->address, copy.parts + size, part->size))
            return false;
    copy.record = (struct heap_code_record){{HEAP_RECORD_CODE, size + (uint32_t)sizeof copy.record}, *code};
    if (!ring_has_room(copy.record.header.size))
        return false;
    ring_put(&copy.record.header);
    *sent = code->fingerprint;
    return true;
}

#include "bpf/runtimes/python/walk.h"

void runtime_read_frames(struct heap_sample_record *record, struct runtime_item *items, size_t capacity)
{
    static __thread uint64_t thread_state;
    static struct python_walker walker;
    if (PEEK(ring.shared.runtime.id) != RUNTIME_PYTHON)
        return;
    if (record->header.ts_ns > ring.session.code_cleared_ns + CODE_RECALL_NS) {
        ring.session.code_cleared_ns = record->header.ts_ns;
        memset(ring.session.sent_code, 0, sizeof ring.session.sent_code);
    }
    walker = (struct python_walker){.walk = {.layout = ring.shared.runtime.python.layout,
                                             .runtime = ring.shared.runtime.python.runtime,
                                             .pthread = record->pthread,
                                             .stack_pointer = record->registers[REGISTER_SP],
                                             .stack_start = ring.shared.orders.stack_start,
                                             .inner_tid = record->inner_tid,
                                             .thread = thread_state},
                                    .record = record,
                                    .items = items,
                                    .capacity = capacity};
    prefetch();
    if (!python_walk_thread(&walker))
        record->item_count = 0;
    record->runtime = walker.walk.result;
    record->runtime.is_complete &= !walker.is_cut;
    thread_state = walker.walk.thread;
}
