#include "sampler/capture/locks/waits.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/file.h>
#include <sys/sem.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "sampler/arch/system_calls.h"
#include "sampler/lock_namer.h"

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
    return ARRAY_FIND(lock, &table->locks, address - lock->lock.runtime_address < futex_span(&lock->lock, runtime));
}

static uint64_t find_shared_key(struct lock_table *table, pid_t tid, uint64_t runtime_address)
{
    struct shared_memory *memory = &table->shared_memory;
    bool is_mapped = shared_memory_place(memory, runtime_address).file;
    shared_memory_refresh(memory, tid, clock_now_ns() - (is_mapped ? FRESH_MAPPINGS_NS : 0));
    return shared_place_key(shared_memory_place(memory, runtime_address));
}

/* A lock that was only taken for a mutex or a rwlock by its contents may turn out to be the other. */
static struct watched_lock *confirm(struct lock_table *table, struct watched_lock *watched, const struct lock *found)
{
    if (!watched || watched->lock.runtime_address != found->runtime_address)
        return NULL;
    table->has_changed |= watched->lock.kind != found->kind;
    watched->lock.kind = found->kind;
    watched->lock.is_unsure = false;
    return watched;
}

/* Whether the wait suits such a lock, which just now has no owner. Rust waits for its Mutex with a bit set. */
static bool suits(const struct lock *lock, struct futex_guess guess, const struct futex_wait *futex)
{
    bool is_as_mutex = guess.wait == WAIT_LOCK && (futex->operation & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET;
    return guess.runtime_address == lock->runtime_address &&
           (guess.kind == lock->kind || (lock->kind == LOCK_MUTEX && is_as_mutex));
}

/* A runtime builds its locks, conditions and joins on semaphores that no other process has. */
static bool read_object_wait(const struct runtime_instance *runtime, struct capture *capture,
                             const struct futex_clues *clues)
{
    if (!lock_namer_of(runtime) || !capture->runtime.has_frames || !(clues->operation & FUTEX_PRIVATE_FLAG))
        return false;
    struct futex_guess guess = futex_guess(clues);
    bool is_parked = guess.kind == LOCK_FUTEX && guess.runtime_address != clues->runtime_address;
    if (guess.kind != LOCK_SEMAPHORE && !is_parked)
        return false;
    enum wait_kind kind = lock_namer_of(runtime)->read_wait(runtime, clues->memory, capture->runtime_state,
                                                            guess.runtime_address, &capture->wait);
    capture->wait_kind = kind ?: capture->wait_kind;
    return kind != WAIT_NONE;
}

static void read_futex_wait(struct lock_table *table, const struct runtime_instance *runtime, struct event *event,
                            const struct futex_wait *futex)
{
    struct capture *capture = &event->capture;
    struct lock_wait *wait = &capture->wait;
    uint64_t gil = capture->runtime.global_lock;
    capture->wait_kind = WAIT_LOCK;
    if (gil && global_lock_of(runtime)->has_futex(runtime, &table->cache, gil, futex->address)) {
        *wait = (struct lock_wait){.address = gil, .is_lock = true, .kind = LOCK_GIL};
        return;
    }
    struct watched_lock *watched = find_watched(table, runtime, futex->address);
    struct futex_clues clues = {&table->cache,          futex->address,
                                futex->expected,        &table->tids_by_inner_tid,
                                futex->operation,       capture->registers.values[REGISTER_SP],
                                runtime->binary != NULL};
    if (read_object_wait(runtime, capture, &clues))
        return;
    struct lock found = watched ? watched->lock : (struct lock){0};
    if ((watched && (!found.is_unsure || suits(&found, futex_guess(&clues), futex))) ||
        lock_from_futex(&clues, &found)) {
        watched = confirm(table, watched ?: find_watched(table, runtime, found.runtime_address), &found);
        *wait = (struct lock_wait){.address = found.runtime_address, .is_lock = true, .kind = found.kind};
        wait->inner_owner = lock_read_owner(&table->cache, found.kind, found.runtime_address).inner_tid;
    } else {
        struct futex_guess guess = futex_guess(&clues);
        capture->wait_kind = guess.wait;
        *wait = (struct lock_wait){.address = guess.runtime_address,
                                   .may_be_mutex = futex->expected == MUTEX_CONTENDED,
                                   .kind = guess.kind,
                                   .futex_offset = futex->address - guess.runtime_address};
        watched = NULL;
    }
    if (wait->is_lock && !watched && table->wants_contended)
        watched = lock_table_discover(table, found.runtime_address, found.kind);
    if (watched && wait->inner_owner && !lock_table_knows_thread(table, wait->inner_owner))
        table->may_have_outsider = watched->may_have_outsider = true;
    if (watched && watched->is_placed)
        wait->shared_key = watched->shared_key;
    else if (!(futex->operation & FUTEX_PRIVATE_FLAG) &&
             (wait->kind != LOCK_OTHER || (lock_table_is_in_use(table) && capture->wait_kind != WAIT_THREAD_EXIT)))
        wait->shared_key = find_shared_key(table, event->tid, wait->address);
}

/* Takes ownership of `name`. */
static void set_kernel_object(struct capture *capture, enum wait_kind wait_kind, enum lock_kind kind, char *name)
{
    uint64_t key = hash_bytes(name, strlen(name)) | KERNEL_OBJECT_BIT;
    capture->wait = (struct lock_wait){.address = key, .kind = kind, .shared_key = key, .name = name};
    capture->wait_kind = wait_kind;
}

/* Of several operations, the first that can block stands for all. */
static char *semaphore_name(struct lock_table *table, const struct blocking_call *call)
{
    const uint32_t max_operations = 32;
    struct sembuf operation;
    for (uint32_t i = 0;
         i < call->count && i < max_operations &&
         remote_cache_read(&table->cache, call->detail + i * sizeof operation, &operation, sizeof operation);
         i++) {
        if (operation.sem_op <= 0 && operation.sem_num)
            return must_format(SEMAPHORE_SET_PREFIX "%d[%u]", call->id, operation.sem_num);
        if (operation.sem_op <= 0)
            break;
    }
    return must_format(SEMAPHORE_SET_PREFIX "%d", call->id);
}

/* A range that counts from the file's position or its end is taken for the whole file. */
static struct file_request read_file_request(struct lock_table *table, const struct blocking_call *call)
{
    struct file_request request = {call->id, FILE_LOCK_FLOCK, call->command != LOCK_SH, 0, UINT64_MAX};
    if (call->type == CALL_FLOCK)
        return request;
    struct flock range = {.l_type = F_WRLCK};
    remote_cache_read(&table->cache, call->detail, &range, sizeof range);
    request.family = call->command == F_OFD_SETLKW ? FILE_LOCK_OPEN_FILE : FILE_LOCK_POSIX;
    request.is_exclusive = range.l_type == F_WRLCK;
    if (range.l_whence == SEEK_SET && range.l_len >= 0) {
        request.first_byte = (uint64_t)range.l_start;
        request.last_byte = range.l_len ? request.first_byte + (uint64_t)range.l_len - 1 : UINT64_MAX;
    }
    return request;
}

/* Any call that a stop has interrupted resumes as restart_syscall. It is taken for a futex wait only if the futex
 * has the value that the thread expects, and its operation is not 0, as the second argument of many a call is. */
static bool is_still_expected(struct lock_table *table, const struct futex_wait *futex)
{
    uint32_t word;
    return futex->operation && remote_cache_read(&table->cache, futex->address, &word, sizeof word) &&
           word == futex->expected;
}

void waits_read(struct lock_table *table, const struct runtime_instance *runtime, struct event *event)
{
    struct capture *capture = &event->capture;
    struct blocking_call call = system_call_blocking(capture->system_call, &capture->registers);
    file_waiters_forget(&table->file_waiters, event->tid);
    switch (call.type) {
    case CALL_FUTEX:
        read_futex_wait(table, runtime, event, &call.futex);
        break;
    case CALL_RESTARTED:
        read_futex_wait(table, runtime, event, &call.futex);
        if (!capture->wait.is_lock && !is_still_expected(table, &call.futex)) {
            capture->wait = (struct lock_wait){0};
            capture->wait_kind = WAIT_NONE;
        }
        break;
    case CALL_FLOCK:
    case CALL_FCNTL_LOCK:
        set_kernel_object(capture, WAIT_FILE_LOCK, LOCK_FILE,
                          file_lock_name(event->tid, call.type == CALL_FLOCK ? "flock" : "fcntl", call.id));
        file_waiters_add(&table->file_waiters, event->tid, read_file_request(table, &call));
        break;
    case CALL_SEMOP:
        set_kernel_object(capture, WAIT_SEMAPHORE, LOCK_SEMAPHORE, semaphore_name(table, &call));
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
    /* A waiter for a global lock times out only to ask for the lock again. */
    capture->wait.may_give_up = (call.type == CALL_FUTEX || call.type == CALL_RESTARTED) && call.futex.has_timeout &&
                                !lock_kind_is_global(capture->wait.kind);
}
