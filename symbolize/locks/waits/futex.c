#include "symbolize/locks/waits/futex.h"

#include <errno.h>
#include <linux/futex.h>

#include "symbolize/locks/protocol.h"
#include "symbolize/locks/waits/abseil.h"

#define WORD_SIZE sizeof(uint32_t)
#define TOP_BIT 0x80000000U

enum {
    SHARED_FLAG = 128,     /* How both C libraries note in an object whether its futexes are private. */
    OWN_FRAMES_SIZE = 1024 /* An object this near the stack pointer belongs to the functions that wait. */
};

/* The word that lies `index` words after the futex. Memory that cannot be read gives a value that is no count. */
static uint32_t word_at(const struct futex_clues *futex, int index)
{
    uint32_t word;
    uint64_t address = futex->runtime_address + (uint64_t)index * WORD_SIZE;
    return remote_cache_read(futex->memory, address, &word, sizeof word) ? word : LOCK_MAX_TID + 1;
}

static bool counts_threads(uint64_t number)
{
    return number >= 1 && number <= LOCK_MAX_TID;
}

static bool is_private(const struct futex_clues *futex)
{
    return futex->operation & FUTEX_PRIVATE_FLAG;
}

static bool is_in_own_frames(const struct futex_clues *futex)
{
    return futex->runtime_address - futex->stack_pointer < OWN_FRAMES_SIZE;
}

static struct futex_guess no_object(const struct futex_clues *futex, enum wait_kind wait)
{
    return (struct futex_guess){wait, LOCK_OTHER, futex->runtime_address};
}

static struct futex_guess lock_before(const struct futex_clues *futex, uint64_t futex_offset)
{
    return (struct futex_guess){WAIT_LOCK, LOCK_FUTEX, futex->runtime_address - futex_offset};
}

/* A pthread_cond_t starts with two 64-bit positions in its sequence of waiters, and has a count of references just
 * before its two futexes. From glibc 2.41, those lie 8 bytes earlier, and the second position is not doubled. */
static bool is_glibc_condition(const struct futex_clues *futex)
{
    const uint64_t references_offset = 36, later_references_offset = 28, reference_shift = 3;
    int group = futex->runtime_address % sizeof(uint64_t) != 0;
    uint32_t references = word_at(futex, -1 - group);
    if (!counts_threads(references >> reference_shift) || (references & 1) == is_private(futex))
        return false;
    uint64_t references_address = futex->runtime_address - WORD_SIZE * (uint64_t)(1 + group), positions[2];
    if (!futex->expected &&
        remote_cache_read(futex->memory, references_address - references_offset, positions, sizeof positions) &&
        counts_threads(positions[0] / 2 - positions[1] / 2))
        return true;
    return remote_cache_read(futex->memory, references_address - later_references_offset, positions,
                             sizeof positions) &&
           counts_threads(positions[0] / 2 - positions[1]) && (int32_t)(futex->expected - (uint32_t)positions[1]) <= 0;
}

/* A sem_t has its value, the number of its waiters, and whether it is shared. */
static bool is_glibc_semaphore(const struct futex_clues *futex)
{
    return !futex->expected && futex->runtime_address % sizeof(uint64_t) == 0 && counts_threads(word_at(futex, 1)) &&
           word_at(futex, 2) == (is_private(futex) ? 0 : SHARED_FLAG);
}

/* CPython 3.13 and later park a waiter on a semaphore on its own stack, just after the address of the lock. */
static struct futex_guess guess_semaphore(const struct futex_clues *futex)
{
    uint64_t lock;
    if (futex->is_interpreter && is_in_own_frames(futex) &&
        remote_cache_read(futex->memory, futex->runtime_address - sizeof lock, &lock, sizeof lock) &&
        remote_cache_read(futex->memory, lock, &(char){0}, 1))
        return (struct futex_guess){WAIT_LOCK, LOCK_FUTEX, lock};
    return (struct futex_guess){WAIT_SEMAPHORE, LOCK_SEMAPHORE, futex->runtime_address};
}

/* One that is changing hands, so that it has neither a writer nor a writer's claim. Returns its address, or 0. */
static uint64_t find_glibc_rwlock(const struct futex_clues *futex)
{
    uint64_t address = (futex->runtime_address & -sizeof(uint64_t)) - offsetof(union lock_words, rwlock.phase_futex);
    union lock_words words;
    bool fits = futex->expected >> 1 == 1 && remote_cache_read(futex->memory, address, &words, RWLOCK_SIZE) &&
                words.rwlock.readers && words.rwlock.shared != is_private(futex) &&
                lock_protocol(LOCK_RWLOCK)->could_be(&words);
    return fits ? address : 0;
}

/* Rust's RwLock is a state and then a counter. Readers sleep on the state, and writers on the counter. */
static bool is_rust_rwlock_state(uint32_t state, uint32_t waiting_flag)
{
    const uint32_t write_locked = 0x3fffffff;
    uint32_t holders = state & write_locked;
    return state & waiting_flag && (holders == write_locked || holders <= LOCK_MAX_TID);
}

/* glibc waits with a bit set for all but its plainest locks, and Rust's standard library for everything. Only glibc
 * asks for the real-time clock, or shares a futex. */
static struct futex_guess guess_with_bitset(const struct futex_clues *futex)
{
    const uint32_t rust_readers_wait = TOP_BIT >> 1, rust_writers_wait = TOP_BIT, rust_parked = UINT32_MAX;
    bool may_be_rust = is_private(futex) && !(futex->operation & FUTEX_CLOCK_REALTIME);
    /* What lies before a semaphore on the stack can look like the start of a condition. */
    if (is_glibc_condition(futex) && !(is_in_own_frames(futex) && is_glibc_semaphore(futex)))
        return no_object(futex, WAIT_CONDITION);
    if (is_glibc_semaphore(futex))
        return guess_semaphore(futex);
    uint64_t rwlock = may_be_rust ? 0 : find_glibc_rwlock(futex);
    if (rwlock)
        return (struct futex_guess){WAIT_LOCK, LOCK_RWLOCK, rwlock};
    if (may_be_rust && futex->expected == rust_parked)
        return no_object(futex, WAIT_FUTEX); /* Or a reader, behind a writer and with another in line. */
    if (may_be_rust && is_rust_rwlock_state(futex->expected, rust_readers_wait))
        return lock_before(futex, 0);
    if (may_be_rust && is_rust_rwlock_state(word_at(futex, -1), rust_writers_wait))
        return lock_before(futex, WORD_SIZE);
    if (futex->expected == MUTEX_CONTENDED)
        return lock_before(futex, 0);
    /* The kernel clears a thread's id when it exits, and wakes that word as a shared futex. */
    bool is_join = !is_private(futex) && futex->expected > RWLOCK_STATE_MASK && futex->expected <= LOCK_MAX_TID;
    return no_object(futex, is_join ? WAIT_THREAD_EXIT : WAIT_FUTEX);
}

/* musl joins a thread by a word in its control block, which starts with a pointer to itself. */
static bool is_musl_thread(const struct futex_clues *futex)
{
    const uint64_t max_offset = 64;
    uint64_t words[2], block = futex->runtime_address & -sizeof(uint64_t);
    for (; futex->runtime_address - block <= max_offset; block -= sizeof(uint64_t))
        if (remote_cache_read(futex->memory, block, words, sizeof words) && words[0] == block && words[1] != block)
            return counts_threads(word_at(futex, -2));
    return false;
}

/* In musl, the top bit of a lock's or a semaphore's word says that it has waiters, and the next word counts them. */
static struct futex_guess guess_musl(const struct futex_clues *futex)
{
    const uint32_t type_mask = 15;
    uint32_t rest = futex->expected & ~TOP_BIT, type = word_at(futex, -1) & ~(uint32_t)SHARED_FLAG;
    bool has_waiters = counts_threads(word_at(futex, 1));
    if (has_waiters && (!rest || rest == ~TOP_BIT)) {
        /* A semaphore flags that it is private, and a rwlock that it is shared. */
        uint32_t flag = word_at(futex, 2);
        if (flag == (is_private(futex) ? SHARED_FLAG : 0))
            return guess_semaphore(futex);
        return rest && !(flag & ~(uint32_t)SHARED_FLAG) ? lock_before(futex, 0) : no_object(futex, WAIT_FUTEX);
    }
    if (!counts_threads(rest))
        return no_object(futex, WAIT_FUTEX);
    /* A mutex has its type before the word. Anything else is a rwlock that readers hold, or one of musl's own locks. */
    bool is_mutex = has_waiters && type <= type_mask && (type || rest == EBUSY);
    return lock_before(futex, is_mutex ? WORD_SIZE : 0);
}

static struct futex_guess guess_plain(const struct futex_clues *futex)
{
    if (futex->expected & TOP_BIT)
        return guess_musl(futex);
    if (futex->expected != MUTEX_CONTENDED)
        return no_object(futex, WAIT_FUTEX);
    /* Nearly every lock of one word has this value while it has sleepers. So do two things in musl that are no locks.
     */
    if (is_in_own_frames(futex))
        return no_object(futex, WAIT_CONDITION);
    return is_musl_thread(futex) ? no_object(futex, WAIT_THREAD_EXIT) : lock_before(futex, 0);
}

static struct futex_guess guess_by_operation(const struct futex_clues *futex)
{
    switch (futex->operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
        return guess_plain(futex);
    case FUTEX_WAIT_BITSET:
        return guess_with_bitset(futex);
    case FUTEX_WAIT_REQUEUE_PI:
        return no_object(futex, WAIT_CONDITION);
    default:
        return lock_before(futex, 0); /* The kernel's own lock, which inherits priority. */
    }
}

struct futex_guess futex_guess(const struct futex_clues *futex)
{
    struct futex_guess guess = guess_by_operation(futex);
    return guess.wait == WAIT_FUTEX && !futex->expected && is_private(futex) ? abseil_guess(futex) : guess;
}
