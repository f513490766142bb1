/* glibc's pthread_mutex_t and mtx_t, which record their owner. */
#include "symbolize/locks/protocol.h"
#include "symbolize/locks/types.h"

static bool from_type(const struct type *type, struct lock *lock)
{
    (void)lock;
    return type_size(*type) == MUTEX_SIZE && !type_is_musls(*type) &&
           (type_is_typedef(*type, "pthread_mutex_t", "__data", "__pthread_mutex_s") || type_is_named(*type, "mtx_t"));
}

static bool could_be(const union lock_words *words)
{
    const uint32_t special = MUTEX_ROBUST | MUTEX_INHERITS_PRIORITY | MUTEX_PROTECTS_PRIORITY;
    uint32_t kind = words->mutex.kind, lock = words->mutex.lock, owner = words->mutex.owner;
    if (kind & ~(MUTEX_TYPE_MASK | special | MUTEX_SHARED_OR_ELIDED) || words->mutex.users > LOCK_MAX_TID)
        return false;
    if (kind & MUTEX_ROBUST)
        return (lock & MUTEX_TID_MASK) <= LOCK_MAX_TID;
    if (words->mutex.robust_list[0] || words->mutex.robust_list[1] || owner > LOCK_MAX_TID)
        return false;
    if (kind & special)
        return true;
    bool may_count = (kind & MUTEX_TYPE_MASK) == MUTEX_TYPE_RECURSIVE;
    return lock <= MUTEX_CONTENDED && (lock || !owner) && (may_count || !words->mutex.count);
}

/* The lock word of a robust or priority mutex has high bits set while it has waiters. */
static uint64_t from_futex(const struct futex_clues *futex)
{
    uint32_t word;
    bool is_contended =
        futex->expected == MUTEX_CONTENDED ||
        (remote_cache_read(futex->memory, futex->runtime_address, &word, sizeof word) && word > LOCK_MAX_TID);
    bool is_held = is_contended && lock_read_owner(futex->memory, LOCK_MUTEX, futex->runtime_address).inner_tid;
    return is_held ? futex->runtime_address : 0;
}

static bool wakes_on_release(const union lock_words *words)
{
    return words->mutex.lock >= MUTEX_CONTENDED;
}

const struct lock_protocol mutex_protocol = {
    .size = MUTEX_SIZE,
    .futex_span = sizeof(uint32_t),
    .from_type = from_type,
    .could_be = could_be,
    .from_futex = from_futex,
    .owner = glibc_mutex_owner,
    .owner_offset = MUTEX_OWNER_OFFSET,
    .wakes_on_release = wakes_on_release,
};
