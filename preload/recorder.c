#include "preload/recorder.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "preload/capture.h"
#include "preload/ring.h"
#include "preload/runtime.h"

enum {
    LEAST_MEAN = 32 << 10,
    MOST_DOUBLINGS = 24,

    /* The mean doubles for each of these. */
    PERIODS_OWED = 32,
    LIVE_BLOCKS = 4096,
    RING_BYTES = HEAP_RING_SIZE / 8,

    PERIOD_PER_COST = 100, /* So samples take about 1% of one CPU at most. */
    MAX_COST_NS = 200000,  /* If one took longer, its thread was preempted. */
};

uint64_t recorder_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void recorder_follow_orders(void)
{
    struct heap_shared *shared = &ring.shared;
    if (LIKELY(PEEK(shared->session) == PEEK(shared->status.session)))
        return;
    HOLD_RING;
    uint64_t session = PEEK(shared->session);
    if (session == shared->status.session)
        return;
    /* This gives the memory back too, unless the program has locked it. */
    if (madvise(&blocks, sizeof blocks, MADV_DONTNEED) != 0)
        memset(&blocks, 0, sizeof blocks);
    size_t lead = -(uintptr_t)shared->ring % WIPED_ALIGNMENT;
    madvise(shared->ring + lead, HEAP_RING_SIZE - WIPED_ALIGNMENT, MADV_DONTNEED);
    memset(&ring.session, 0, sizeof ring.session);
    ring.pid = getpid();
    shared->status.head = shared->status.lost_bytes = 0;
    __atomic_store_n(&shared->status.session, session, __ATOMIC_RELEASE);
}

static bool is_recording(void)
{
    return PEEK(ring.shared.status.session) && !PEEK(ring.session.has_ended);
}

bool recorder_is_sampling(void)
{
    return is_recording() && !PEEK(ring.shared.orders.is_paused);
}

uint64_t recorder_mean_distance(uint64_t now_ns)
{
    uint64_t paid_until_ns = PEEK(ring.session.paid_until_ns), owed_ns = paid_until_ns - MIN(paid_until_ns, now_ns);
    uint64_t for_pace = owed_ns / PERIODS_OWED / (PEEK(ring.session.period_ns) ?: 1);
    uint64_t for_table = PEEK(ring.session.live_count) / LIVE_BLOCKS, for_ring = ring_used() / RING_BYTES;
    return (uint64_t)LEAST_MEAN << MIN(MAX(for_pace, MAX(for_table, for_ring)), MOST_DOUBLINGS);
}

static void put_end(void)
{
    if (is_recording())
        ring_put(&(struct heap_record){HEAP_RECORD_END, sizeof(struct heap_record), recorder_now_ns()});
    ring.session.has_ended = true;
}

/* Needs the lock. */
static bool goes_on(void)
{
    if (runtime_is_exiting())
        put_end();
    return is_recording();
}

static void put_free(uint32_t key, size_t mapped_size)
{
    size_t pages = MIN(mapped_size / HEAP_PAGE_SIZE, UINT32_MAX);
    struct heap_free_record record = {{HEAP_RECORD_FREE, sizeof record, recorder_now_ns()}, key, (uint32_t)pages};
    if (goes_on())
        ring_put(&record.header);
}

static void release(uint32_t key)
{
    if (!key || !ring.session.live_count)
        return;
    put_free(key, 0);
    ring.session.live_count--;
}

static bool put_sample(void *block, size_t size, uint64_t weight, enum block_kind kind, uint64_t now_ns)
{
    /* The block that had this address was freed by a call that we do not see. */
    if (kind == BLOCK_ALLOCATED)
        release(blocks_remove(block));
    struct heap_sample_record *record = capture_thread(now_ns);
    record->key = ++ring.session.last_key ?: ++ring.session.last_key;
    record->block_size = size;
    record->weight = weight;
    if (!ring_has_room(record->header.size) || ring.session.live_count >= BLOCKS_MAX_COUNT ||
        !blocks_add(block, size, kind, record->key))
        return false;
    ring.session.live_count++;
    ring_put(&record->header);
    return true;
}

static void pay_for_sample(uint64_t start_ns)
{
    struct ring_session *session = &ring.session;
    uint64_t due_ns =
        MAX(ring.shared.orders.period_ns, PERIOD_PER_COST * MIN(recorder_now_ns() - start_ns, MAX_COST_NS));
    /* The first samples are slow, as they fault the ring in, so the average does not start from them. */
    uint64_t average_ns = session->period_ns ?: ring.shared.orders.period_ns;
    session->period_ns = (average_ns * (PERIODS_OWED - 1) + due_ns) / PERIODS_OWED;
    session->paid_until_ns = MAX(session->paid_until_ns, start_ns) + session->period_ns;
}

void recorder_sample(void *block, size_t size, uint64_t weight, enum block_kind kind)
{
    const size_t usual_size = 16 << 10;
    /* Once perfspy has gone the ring stays full, and this is all that a sample costs. */
    if (!ring_has_room(usual_size)) {
        __atomic_add_fetch(&ring.shared.status.lost_bytes, weight, __ATOMIC_RELAXED);
        return;
    }
    HOLD_RING;
    uint64_t now_ns = recorder_now_ns();
    if (!goes_on() || !recorder_is_sampling())
        return;
    if (!put_sample(block, size, weight, kind, now_ns))
        __atomic_add_fetch(&ring.shared.status.lost_bytes, weight, __ATOMIC_RELAXED);
    pay_for_sample(now_ns);
}

void recorder_free(void *block)
{
    if (!blocks_has(block))
        return;
    HOLD_RING;
    release(blocks_remove(block));
}

uint32_t recorder_detach(void *block)
{
    if (!blocks_has(block))
        return 0;
    HOLD_RING;
    return blocks_remove(block);
}

void recorder_settle(uint32_t key, void *kept)
{
    HOLD_RING;
    if (!kept || !blocks_add(kept, 0, BLOCK_ALLOCATED, key))
        release(key);
}

/* Without room to report a part, the mapping counts whole until all of it has gone. */
static void cut_mapping(struct sampled_mapping *mapping, uintptr_t start, uintptr_t end)
{
    bool keeps_start = start > mapping->start, keeps_end = end < mapping->end;
    if (!ring_has_room(sizeof(struct heap_free_record)))
        return;
    if (keeps_start && keeps_end) {
        if (blocks.mapping_count == BLOCKS_MAX_MAPPINGS)
            return;
        blocks.mappings[blocks.mapping_count++] = (struct sampled_mapping){end, mapping->end, mapping->key};
        ring.session.live_count++;
    }
    put_free(mapping->key, MIN(end, mapping->end) - MAX(start, mapping->start));
    *(keeps_start ? &mapping->end : &mapping->start) = keeps_start ? start : end;
}

bool recorder_unmap(uintptr_t start, size_t size)
{
    if (!PEEK(blocks.mapping_count) || !size)
        return false;
    HOLD_RING;
    bool was_sampled = false;
    for (size_t i = blocks.mapping_count; i-- > 0;) {
        struct sampled_mapping *mapping = &blocks.mappings[i];
        if (start >= mapping->end || start + size <= mapping->start)
            continue;
        was_sampled = true;
        if (start > mapping->start || start + size < mapping->end) {
            cut_mapping(mapping, start, start + size);
            continue;
        }
        put_free(mapping->key, mapping->end - mapping->start);
        ring.session.live_count--;
        *mapping = blocks.mappings[--blocks.mapping_count];
    }
    return was_sampled;
}

void recorder_end(void)
{
    HOLD_RING;
    put_end();
}
