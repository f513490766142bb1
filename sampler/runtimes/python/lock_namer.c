/* Finds which of Python's locks a thread waits for, and the names that its source gives them. */
#include "sampler/lock_namer.h"

#include "bpf/arch/constants.h"
#include "sampler/runtimes/python/python.h"
#include "symbolize/runtimes/python/locks/lock_names.h"
#include "symbolize/runtimes/python/locks/waiters.h"

static enum wait_kind read_wait(const struct runtime_instance *instance, struct remote_cache *memory, uint64_t state,
                                uint64_t address, struct lock_wait *wait)
{
    struct python_reader reader = python_cached_reader(instance, memory);
    struct python_wait found = python_read_wait(&reader, state, address);
    if (found.kind)
        *wait = (struct lock_wait){.address = found.lock.runtime_address,
                                   .is_lock = found.lock.kind == LOCK_OBJECT,
                                   .kind = found.lock.kind,
                                   .owner_pthread = found.owner,
                                   .owner_address = found.lock.owner_address,
                                   .word_size = found.lock.word_size,
                                   .is_object = true};
    return found.kind;
}

static void *open_heap(const struct runtime_instance *instance, pid_t tid)
{
    return python_search_open(
        (struct python_place){python_interpreter_of(instance), tid, python_runtime_address(instance)});
}

static void close_heap(void *heap)
{
    python_search_close(heap);
}

static void list(void *heap, const struct map *met, lock_list *locks)
{
    python_list_locks(heap, met, locks);
}

static struct error *resolve(void *heap, const char *name, bool may_search, lock_list *locks, bool *may_lack_some)
{
    return python_resolve_lock(heap, name, may_search, locks, may_lack_some);
}

const struct lock_namer python_lock_namer = {read_wait, open_heap, close_heap, list, resolve};
