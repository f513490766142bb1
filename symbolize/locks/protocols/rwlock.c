/* glibc's pthread_rwlock_t, which records its writer but not its readers. Its layout changed in glibc 2.25. */
#include "symbolize/locks/protocol.h"
#include "symbolize/locks/types.h"

enum {
    FUTEX_IN_USE = 3, /* Both bits of a futex: its phase or lock, and that a thread sleeps on it. */
    MAX_FLAGS = 2,
    OLD_SHARED = 128,
};

static bool from_type(const struct type *type, struct lock *lock)
{
    (void)lock;
    return type_size(*type) == RWLOCK_SIZE && !type_is_musls(*type) &&
           type_is_typedef(*type, "pthread_rwlock_t", "__data", "__pthread_rwlock_arch_t");
}

static bool could_be_new(const union lock_words *words)
{
    return words->rwlock.readers >> RWLOCK_READER_SHIFT <= LOCK_MAX_TID && words->rwlock.writers <= LOCK_MAX_TID &&
           words->rwlock.phase_futex <= FUTEX_IN_USE && words->rwlock.writers_futex <= FUTEX_IN_USE &&
           !words->rwlock.padding[0] && !words->rwlock.padding[1] && words->rwlock.shared <= 1 &&
           words->rwlock.flags <= MAX_FLAGS;
}

static bool could_be_old(const union lock_words *words)
{
    return words->old_rwlock.lock <= MUTEX_CONTENDED && words->old_rwlock.readers <= LOCK_MAX_TID &&
           words->old_rwlock.queued_readers <= LOCK_MAX_TID && words->old_rwlock.queued_writers <= LOCK_MAX_TID &&
           !(words->old_rwlock.readers && words->old_rwlock.writer) && !(words->old_rwlock.shared & ~OLD_SHARED) &&
           !words->rwlock.elision && words->rwlock.flags <= 1;
}

static bool could_be(const union lock_words *words)
{
    return words->rwlock.writer <= LOCK_MAX_TID && !words->rwlock.reserved &&
           (could_be_new(words) || could_be_old(words));
}

/* Whether a writer has claimed the lock, and waits for its readers to leave. */
static bool awaits_readers(const union lock_words *words)
{
    return (words->rwlock.readers & RWLOCK_STATE_MASK) == RWLOCK_AWAITS_READERS &&
           words->rwlock.readers >> RWLOCK_READER_SHIFT && words->rwlock.readers <= LOCK_MAX_TID &&
           words->rwlock.phase_futex == RWLOCK_AWAITS_READERS && (words->rwlock.writers_futex | 2) == FUTEX_IN_USE &&
           !words->rwlock.padding[0] && !words->rwlock.padding[1] && !words->rwlock.writer;
}

static bool is_held_at(const struct futex_clues *futex, uint64_t runtime_address)
{
    union lock_words words;
    if (!remote_cache_read(futex->memory, runtime_address, &words, RWLOCK_SIZE))
        return false;
    uint32_t writer = glibc_rwlock_writer(&words);
    if ((words.rwlock.readers & RWLOCK_STATE_MASK) == RWLOCK_WRITE_LOCKED)
        return futex->expected == FUTEX_IN_USE && writer && writer <= LOCK_MAX_TID;
    if (!writer)
        return (futex->expected | 1) == FUTEX_IN_USE && awaits_readers(&words);
    /* The old layout's futexes are mere counts, so the rest must fit all the better. */
    return (words.old_rwlock.queued_readers || words.old_rwlock.queued_writers) &&
           !(words.old_rwlock.shared & ~OLD_SHARED) && map_get(futex->inner_tids, writer);
}

static uint64_t from_futex(const struct futex_clues *futex)
{
    uint64_t by_phase = futex->runtime_address - offsetof(union lock_words, rwlock.phase_futex);
    uint64_t by_writers = futex->runtime_address - offsetof(union lock_words, rwlock.writers_futex);
    return is_held_at(futex, by_phase) ? by_phase : is_held_at(futex, by_writers) ? by_writers : 0;
}

const struct lock_protocol rwlock_protocol = {
    .size = RWLOCK_SIZE,
    .futex_span = offsetof(union lock_words, rwlock.elision),
    .from_type = from_type,
    .could_be = could_be,
    .from_futex = from_futex,
    .owner = glibc_rwlock_writer,
    .owner_offset = offsetof(union lock_words, rwlock.writer),
};
