#include "sampler/capture/locks/waits.h"

#include <limits.h>
#include <linux/futex.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "sampler/arch/system.h"

#define KERNEL_OBJECT_BIT (1ULL << 63)
#define FRESH_MAPPINGS_NS (100 * NS_PER_MS)

enum {
    MUTEX_CONTENDED = 2,
    RWLOCK_AWAITS_READERS = 2,
    RWLOCK_FUTEX_IN_USE = 3,
    RWLOCK_STATE_MASK = 3,
    RWLOCK_READER_SHIFT = 3,
    OLD_RWLOCK_SHARED = 128,
};

static uint64_t size_of(const struct lock *lock, const struct runtime_instance *runtime)
{
    if (lock->kind == LOCK_GIL)
        return global_lock_of(runtime)->size(runtime);
    if (lock->kind == LOCK_RWLOCK)
        return sizeof(union lock_words);
    return lock->kind == LOCK_OWNERLESS ? lock->word_size : sizeof(uint32_t);
}

static bool read_word(struct lock_table *table, uint64_t runtime_address, uint32_t *word)
{
    return remote_cache_read(&table->cache, runtime_address, word, sizeof *word);
}

/* Whether a writer has claimed it, and waits for the readers to leave. */
static bool awaits_readers(const union lock_words *words)
{
    return (words->rwlock.readers & RWLOCK_STATE_MASK) == RWLOCK_AWAITS_READERS &&
           words->rwlock.readers >> RWLOCK_READER_SHIFT && words->rwlock.readers <= LOCK_MAX_TID &&
           words->rwlock.phase_futex == RWLOCK_AWAITS_READERS &&
           (words->rwlock.writers_futex | 2) == RWLOCK_FUTEX_IN_USE && !words->rwlock.padding[0] &&
           !words->rwlock.padding[1] && !words->rwlock.writer;
}

static bool is_held_rwlock(struct lock_table *table, const struct futex_wait *futex, uint64_t runtime_address)
{
    union lock_words words;
    if (!remote_cache_read(&table->cache, runtime_address, &words, sizeof words))
        return false;
    pid_t writer = (pid_t)lock_words_owner(&words, true);
    if ((words.rwlock.readers & RWLOCK_STATE_MASK) == RWLOCK_STATE_MASK)
        return futex->expected == RWLOCK_FUTEX_IN_USE && writer > 0 && writer <= LOCK_MAX_TID;
    if (!writer)
        return (futex->expected | 1) == RWLOCK_FUTEX_IN_USE && awaits_readers(&words);
    /* The old layout's futexes are mere counts, so the rest must fit all the better. */
    return (words.old_rwlock.queued_readers || words.old_rwlock.queued_writers) &&
           !(words.old_rwlock.shared & ~OLD_RWLOCK_SHARED) && lock_table_knows_thread(table, writer);
}

/* What is around the futex tells a held mutex or rwlock from a condition variable, a semaphore and the rest. */
static bool recognise_lock(struct lock_table *table, const struct futex_wait *futex, struct lock *lock)
{
    *lock = (struct lock){.runtime_address = futex->address, .kind = LOCK_MUTEX};
    uint32_t word = 0;
    if ((futex->expected == MUTEX_CONTENDED || (read_word(table, futex->address, &word) && word > LOCK_MAX_TID)) &&
        lock_read_owner(&table->cache, lock))
        return true;
    const size_t offsets[] = {offsetof(union lock_words, rwlock.phase_futex),
                              offsetof(union lock_words, rwlock.writers_futex)};
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        *lock = (struct lock){.runtime_address = futex->address - offsets[i], .kind = LOCK_RWLOCK};
        if (is_held_rwlock(table, futex, lock->runtime_address))
            return true;
    }
    return false;
}

static struct watched_lock *find_watched(struct lock_table *table, const struct runtime_instance *runtime,
                                         uint64_t address)
{
    ARRAY_EACH(lock, &table->locks) {
        if (address - lock->lock.runtime_address < size_of(&lock->lock, runtime))
            return lock;
    }
    return NULL;
}

static uint64_t find_shared_key(struct lock_table *table, pid_t tid, uint64_t runtime_address)
{
    struct shared_memory *memory = &table->shared_memory;
    bool is_mapped = shared_memory_place(memory, runtime_address).file;
    shared_memory_refresh(memory, tid, clock_now_ns() - (is_mapped ? FRESH_MAPPINGS_NS : 0));
    return shared_place_key(shared_memory_place(memory, runtime_address));
}

static void read_futex_wait(struct lock_table *table, const struct runtime_instance *runtime, struct event *event,
                            const struct futex_wait *futex)
{
    struct lock_wait *wait = &event->capture.wait;
    uint64_t gil = event->capture.runtime.global_lock;
    if (gil && global_lock_of(runtime)->has_futex(runtime, &table->cache, gil, futex->address)) {
        *wait = (struct lock_wait){.address = gil, .is_lock = true, .kind = LOCK_GIL};
        return;
    }
    struct watched_lock *watched = find_watched(table, runtime, futex->address);
    struct lock found = watched ? watched->lock : (struct lock){0};
    if (watched || recognise_lock(table, futex, &found)) {
        *wait = (struct lock_wait){.address = found.runtime_address, .is_lock = true, .kind = found.kind};
        wait->inner_owner = lock_read_owner(&table->cache, &found);
    } else {
        *wait = (struct lock_wait){.address = futex->address, .kind = LOCK_OTHER};
        wait->may_be_mutex = futex->expected == MUTEX_CONTENDED;
    }
    if (wait->is_lock && !watched && table->wants_contended)
        watched = lock_table_discover(table, found.runtime_address, found.kind);
    if (watched && wait->inner_owner && !lock_table_knows_thread(table, wait->inner_owner))
        table->may_have_outsider = watched->may_have_outsider = true;
    if (watched && watched->is_placed)
        wait->shared_key = watched->shared_key;
    else if (!futex->is_private && (wait->is_lock || lock_table_is_in_use(table)))
        wait->shared_key = find_shared_key(table, event->tid, wait->address);
}

/* Takes the name. */
static struct lock_wait kernel_object_wait(enum lock_kind kind, char *name)
{
    uint64_t key = hash_bytes(name, strlen(name)) | KERNEL_OBJECT_BIT;
    return (struct lock_wait){.address = key, .kind = kind, .shared_key = key, .name = name};
}

static void read_file_wait(struct event *event, const char *call, int fd)
{
    AUTO_FREE char *link = must_format("/proc/%d/fd/%d", event->tid, fd);
    char path[PATH_MAX];
    ssize_t length = readlink(link, path, sizeof path);
    /* By its path alone: stat() of a file on a hung network mount, as a locked one may be, would hang us too. */
    char *name = length > 0 ? must_format("%s %.*s", call, (int)length, path) : must_format("%s of fd %d", call, fd);
    event->capture.wait = kernel_object_wait(LOCK_FILE, name);
}

/* A call that a stop has interrupted goes on under one number, whichever it was. It is only a futex's if that has the
 * value that the thread expects. */
static bool is_still_expected(struct lock_table *table, const struct futex_wait *futex)
{
    uint32_t word;
    return read_word(table, futex->address, &word) && word == futex->expected;
}

void waits_read(struct lock_table *table, const struct runtime_instance *runtime, struct event *event)
{
    struct capture *capture = &event->capture;
    struct blocking_call call = arch_blocking_call(capture->system_call, &capture->registers);
    switch (call.type) {
    case CALL_FUTEX:
        read_futex_wait(table, runtime, event, &call.futex);
        break;
    case CALL_RESTARTED:
        read_futex_wait(table, runtime, event, &call.futex);
        if (!capture->wait.is_lock && !(call.futex.has_flags && is_still_expected(table, &call.futex)))
            capture->wait = (struct lock_wait){0};
        break;
    case CALL_FLOCK:
    case CALL_FCNTL_LOCK:
        read_file_wait(event, call.type == CALL_FLOCK ? "flock" : "fcntl", call.id);
        break;
    case CALL_SEMOP:
        capture->wait = kernel_object_wait(LOCK_OTHER, must_format("semaphore set %d", call.id));
        break;
    case CALL_FUTEX_VECTOR:
        /* Its first futex stands for all. */
        if (remote_cache_read(&table->cache, call.futex.address + offsetof(struct futex_waitv, uaddr),
                              &call.futex.address, sizeof call.futex.address))
            capture->wait = (struct lock_wait){.address = call.futex.address, .kind = LOCK_OTHER};
        break;
    case CALL_OTHER:
        break;
    }
}
