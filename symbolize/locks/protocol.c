#include "symbolize/locks/protocol.h"

#include "base/memory.h"
#include "symbolize/locks/types.h"
#include "symbolize/remote_memory.h"

enum {
    MAX_WRAPPERS = 8,
    READ_ATTEMPTS = 3,
};

extern const struct lock_protocol other_protocol, mutex_protocol, rwlock_protocol, ownerless_protocol, file_protocol,
    futex_protocol, semaphore_protocol;

static const struct lock_protocol *const protocols[LOCK_KIND_COUNT] = {
    [LOCK_OTHER] = &other_protocol,
    [LOCK_MUTEX] = &mutex_protocol,
    [LOCK_RWLOCK] = &rwlock_protocol,
    [LOCK_OWNERLESS] = &ownerless_protocol,
    [LOCK_GIL] = &(const struct lock_protocol){0},
    [LOCK_FILE] = &file_protocol,
    [LOCK_FUTEX] = &futex_protocol,
    [LOCK_SEMAPHORE] = &semaphore_protocol,
    [LOCK_LOOP] = &(const struct lock_protocol){0},
    [LOCK_OBJECT] = &(const struct lock_protocol){0},
};

const struct lock_protocol *lock_protocol(enum lock_kind kind)
{
    return protocols[kind];
}

static bool from_own_type(const struct type *type, uint64_t runtime_address, struct lock *lock)
{
    for (enum lock_kind kind = 0; kind < LOCK_KIND_COUNT; kind++) {
        *lock = (struct lock){.runtime_address = runtime_address, .kind = kind};
        if (protocols[kind]->from_type && protocols[kind]->from_type(type, lock))
            return true;
    }
    return false;
}

/* Anyone may call a class "mutex", so it must also wrap a lock and nothing more. */
static bool from_cxx_wrapper(const struct type *type, uint64_t runtime_address, struct lock *lock)
{
    static const char *const names[] = {"mutex",        "recursive_mutex",   "timed_mutex", "recursive_timed_mutex",
                                        "shared_mutex", "shared_timed_mutex"};
    bool is_named = false;
    for (size_t i = 0; i < COUNT_OF(names) && !is_named; i++)
        is_named = type_is_named(*type, names[i]);
    struct member member = {.type = *type};
    for (int depth = 0; is_named && depth < MAX_WRAPPERS && type_sole_member(member.type, &member); depth++)
        if (from_own_type(&member.type, runtime_address, lock))
            return true;
    return false;
}

bool lock_from_type(const struct type *type, uint64_t runtime_address, struct lock *lock)
{
    return from_own_type(type, runtime_address, lock) || from_cxx_wrapper(type, runtime_address, lock);
}

bool lock_from_contents(pid_t tid, uint64_t runtime_address, uint64_t size, struct lock *lock)
{
    for (enum lock_kind kind = 0; kind < LOCK_KIND_COUNT; kind++) {
        if (!protocols[kind]->could_be || protocols[kind]->size != size || runtime_address % sizeof(uint32_t))
            continue;
        *lock = (struct lock){.runtime_address = runtime_address, .kind = kind, .is_unsure = true};
        union lock_words words;
        /* A lock in use can change halfway through a read. */
        for (int attempt = 0; attempt < READ_ATTEMPTS && remote_read(tid, runtime_address, &words, size); attempt++)
            if (protocols[kind]->could_be(&words))
                return true;
    }
    return false;
}

bool lock_from_futex(const struct futex_clues *futex, struct lock *lock)
{
    for (enum lock_kind kind = 0; kind < LOCK_KIND_COUNT; kind++) {
        uint64_t runtime_address = protocols[kind]->from_futex ? protocols[kind]->from_futex(futex) : 0;
        *lock = (struct lock){.runtime_address = runtime_address, .kind = kind};
        if (runtime_address)
            return true;
    }
    return false;
}

struct lock_owner lock_read_owner(struct remote_cache *memory, enum lock_kind kind, uint64_t runtime_address)
{
    const struct lock_protocol *protocol = protocols[kind];
    union lock_words words;
    if (!protocol->owner || !remote_cache_read(memory, runtime_address, &words, protocol->size))
        return (struct lock_owner){0};
    uint32_t tid = protocol->owner(&words);
    return (struct lock_owner){.inner_tid = tid <= LOCK_MAX_TID ? (pid_t)tid : 0,
                               .wakes_on_release = !protocol->wakes_on_release || protocol->wakes_on_release(&words)};
}
