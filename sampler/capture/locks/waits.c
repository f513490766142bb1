/* Tells from the system call that a thread sleeps in, and from the memory around a futex, what it waits for. */
#include <linux/futex.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "sampler/arch/system_calls.h"
#include "sampler/capture/locks/lock_table.h"

#define KERNEL_OBJECT_BIT (1ULL << 63)
#define FRESH_MAPPINGS_NS (100 * NS_PER_MS)

/* A lock's waiters sleep on futexes within this many bytes of its start. */
static uint64_t futex_span(const struct lock *lock, const struct runtime_instance *runtime)
{
    if (lock_kind_is_global(lock->kind))
        return global_lock_of(runtime)->size(runtime);
    return lock_protocol(lock->kind)->futex_span ?: lock->word_size;
}

static struct watched_lock *find_watched(struct lock_table *table, const struct runtime_instance *runtime,
                                         uint64_t address)
{
    ARRAY_EACH(lock, &table->locks) {
        if (address - lock->lock.runtime_address < futex_span(&lock->lock, runtime))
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
    struct futex_clues clues = {&table->cache, futex->address, futex->expected, &table->tids_by_inner_tid};
    if (watched || lock_from_futex(&clues, &found)) {
        *wait = (struct lock_wait){.address = found.runtime_address, .is_lock = true, .kind = found.kind};
        wait->inner_owner = lock_read_owner(&table->cache, found.kind, found.runtime_address).inner_tid;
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

/* Takes ownership of `name`. */
static struct lock_wait kernel_object_wait(enum lock_kind kind, char *name)
{
    uint64_t key = hash_bytes(name, strlen(name)) | KERNEL_OBJECT_BIT;
    return (struct lock_wait){.address = key, .kind = kind, .shared_key = key, .name = name};
}

/* Any call that a stop has interrupted resumes as restart_syscall. It is taken for a futex wait only if the futex
 * has the value that the thread expects. */
static bool is_still_expected(struct lock_table *table, const struct futex_wait *futex)
{
    uint32_t word;
    return remote_cache_read(&table->cache, futex->address, &word, sizeof word) && word == futex->expected;
}

void waits_read(struct lock_table *table, const struct runtime_instance *runtime, struct event *event)
{
    struct capture *capture = &event->capture;
    struct blocking_call call = system_call_blocking(capture->system_call, &capture->registers);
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
        capture->wait = kernel_object_wait(
            LOCK_FILE, file_lock_name(event->tid, call.type == CALL_FLOCK ? "flock" : "fcntl", call.id));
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
