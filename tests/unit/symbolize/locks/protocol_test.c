/* Our description of glibc's locks, against the real ones in this process. */
#include <criterion/criterion.h>
#include <pthread.h>
#include <unistd.h>

#include "base/memory.h"
#include "symbolize/locks/protocol.h"

static pid_t owner_of(enum lock_kind kind, const void *lock)
{
    CLEANUP(remote_cache_deinit) struct remote_cache memory = {0};
    remote_cache_begin(&memory, gettid());
    return lock_read_owner(&memory, kind, (uintptr_t)lock).inner_tid;
}

static enum lock_kind kind_by_contents(const void *object, size_t size)
{
    struct lock lock;
    return lock_from_contents(gettid(), (uintptr_t)object, size, &lock) ? lock.kind : LOCK_OTHER;
}

/* Its address is 0 if the futex is part of no held lock. */
static struct lock lock_around(const void *object, size_t futex_offset, uint32_t expected)
{
    CLEANUP(remote_cache_deinit) struct remote_cache memory = {0};
    remote_cache_begin(&memory, gettid());
    struct futex_clues futex = {&memory, (uintptr_t)object + futex_offset, expected, .inner_tids = &(struct map){0}};
    struct lock lock;
    return lock_from_futex(&futex, &lock) ? lock : (struct lock){0};
}

Test(protocol, every_kind_has_a_row_that_agrees_with_its_traits)
{
    for (enum lock_kind kind = 0; kind < LOCK_KIND_COUNT; kind++) {
        const struct lock_protocol *protocol = lock_protocol(kind);
        cr_assert(protocol && lock_kind_name(kind), "kind %d", kind);
        cr_assert_eq(protocol->owner != NULL, lock_kind_holder(kind) == HOLDER_OWNER_FIELD, "%s", lock_kind_name(kind));
        cr_assert_leq(protocol->size, sizeof(union lock_words));
    }
}

Test(protocol, finds_the_owner_of_each_type_of_mutex)
{
    static const struct {
        int (*set)(pthread_mutexattr_t *, int);
        int value;
    } types[] = {
        {pthread_mutexattr_settype, PTHREAD_MUTEX_NORMAL},      {pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE},
        {pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST},    {pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT},
        {pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        pthread_mutexattr_t attributes;
        pthread_mutex_t mutex;
        cr_assert(!pthread_mutexattr_init(&attributes) && !types[i].set(&attributes, types[i].value) &&
                  !pthread_mutex_init(&mutex, &attributes));
        pthread_mutex_lock(&mutex);
        cr_assert_eq(owner_of(LOCK_MUTEX, &mutex), gettid(), "type %zu", i);
        cr_assert_eq(*(pid_t *)((char *)&mutex + lock_protocol(LOCK_MUTEX)->owner_offset), gettid());
        cr_assert_eq(kind_by_contents(&mutex, sizeof mutex), LOCK_MUTEX, "type %zu", i);
        cr_assert_eq(lock_around(&mutex, 0, MUTEX_CONTENDED).kind, LOCK_MUTEX, "type %zu", i);
        pthread_mutex_unlock(&mutex);
        cr_assert_eq(owner_of(LOCK_MUTEX, &mutex), 0, "type %zu", i);
        cr_assert_eq(kind_by_contents(&mutex, sizeof mutex), LOCK_MUTEX, "type %zu", i);
    }
}

Test(protocol, finds_a_rwlocks_writer_from_either_futex_and_no_reader)
{
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    pthread_rwlock_wrlock(&rwlock);
    cr_assert_eq(owner_of(LOCK_RWLOCK, &rwlock), gettid());
    cr_assert_eq(*(pid_t *)((char *)&rwlock + lock_protocol(LOCK_RWLOCK)->owner_offset), gettid());
    cr_assert_eq(kind_by_contents(&rwlock, sizeof rwlock), LOCK_RWLOCK);
    for (size_t offset = 8; offset <= 12; offset += 4) {
        struct lock lock = lock_around(&rwlock, offset, 3);
        cr_assert(lock.kind == LOCK_RWLOCK && lock.runtime_address == (uintptr_t)&rwlock, "offset %zu", offset);
    }
    pthread_rwlock_unlock(&rwlock);
    pthread_rwlock_rdlock(&rwlock);
    cr_assert_eq(owner_of(LOCK_RWLOCK, &rwlock), 0);
    cr_assert_eq(kind_by_contents(&rwlock, sizeof rwlock), LOCK_RWLOCK);
    pthread_rwlock_unlock(&rwlock);
}

Test(protocol, does_not_take_text_for_a_lock)
{
    _Alignas(8) const char text[] = "Neither the first forty bytes of this, nor fifty-six, are those of a lock.";
    cr_assert_eq(kind_by_contents(text, MUTEX_SIZE), LOCK_OTHER);
    cr_assert_eq(kind_by_contents(text, RWLOCK_SIZE), LOCK_OTHER);
    cr_assert_eq(lock_around(text, 12, MUTEX_CONTENDED).runtime_address, 0);
}
