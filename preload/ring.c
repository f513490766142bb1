#include "preload/ring.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/sampling.h"

enum {
    UNLOCKED,
    LOCKED,
    AWAITED
};

struct ring ring;

struct ring_hold ring_acquire(void)
{
    struct ring_hold hold = {.errno_before = errno, .countdown = sampling_countdown};
    /* A sandbox that refuses a call with SIGSYS would kill the process if that were blocked. */
    const uint64_t blocked = ~(UINT64_C(1) << (SIGSYS - 1));
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, &hold.signal_mask, sizeof blocked);
    sampling_countdown = UINT64_MAX;
    uint32_t expected = UNLOCKED;
    if (!__atomic_compare_exchange_n(&ring.lock, &expected, LOCKED, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        while (__atomic_exchange_n(&ring.lock, AWAITED, __ATOMIC_ACQUIRE) != UNLOCKED)
            syscall(SYS_futex, &ring.lock, FUTEX_WAIT_PRIVATE, AWAITED, NULL);
    return hold;
}

void ring_release(const struct ring_hold *hold)
{
    if (__atomic_exchange_n(&ring.lock, UNLOCKED, __ATOMIC_RELEASE) == AWAITED)
        syscall(SYS_futex, &ring.lock, FUTEX_WAKE_PRIVATE, 1);
    sampling_countdown = hold->countdown;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &hold->signal_mask, NULL, sizeof hold->signal_mask);
    errno = hold->errno_before;
}

uint64_t ring_used(void)
{
    uint64_t tail = PEEK(ring.shared.tail), used = PEEK(ring.shared.status.head) - tail;
    return MIN(used, HEAP_RING_SIZE);
}

bool ring_has_room(size_t size)
{
    size_t kept = (PEEK(ring.session.live_count) + 1) * sizeof(struct heap_free_record) + sizeof(struct heap_record);
    return ring_used() + size + kept <= HEAP_RING_SIZE;
}

void ring_put(const struct heap_record *record)
{
    uint64_t head = ring.shared.status.head;
    size_t offset = head % HEAP_RING_SIZE, first = MIN(record->size, HEAP_RING_SIZE - offset);
    memcpy(ring.shared.ring + offset, record, first);
    memcpy(ring.shared.ring, (const char *)record + first, record->size - first);
    __atomic_store_n(&ring.shared.status.head, head + record->size, __ATOMIC_RELEASE);
}
