#include "symbolize/locks/kinds.h"

#include <linux/futex.h>
#include <pthread.h>
#include <string.h>

#include "base/memory.h"
#include "symbolize/remote_memory.h"

enum {
    MAX_WRAPPERS = 8,
    MAX_TID = 1 << 22,
    READ_ATTEMPTS = 3,
};

/* The bits of a glibc mutex's kind. */
enum {
    KIND_TYPE = 3,
    KIND_ROBUST = 16,
    KIND_INHERITS_PRIORITY = 32,
    KIND_PROTECTS_PRIORITY = 64,
    KIND_SHARED_OR_ELIDED = 128 | 256 | 512,
};

static const struct plain_lock {
    const char *name;
    /* All that is left to know it by when the typedef is dropped, as by a template or by gcc's DWARF 4. */
    const char *member, *member_type;
    uint32_t size;
    enum lock_kind kind;
    uint64_t free_value;
} plain_locks[] = {
    {"pthread_mutex_t", "__data", "__pthread_mutex_s", MUTEX_SIZE, LOCK_MUTEX, 0},
    {"mtx_t", NULL, NULL, MUTEX_SIZE, LOCK_MUTEX, 0},
    {"pthread_rwlock_t", "__data", "__pthread_rwlock_arch_t", RWLOCK_SIZE, LOCK_RWLOCK, 0},
    {"pthread_spinlock_t", NULL, NULL, 4, LOCK_OWNERLESS, 1},
    {"atomic_flag", "__val", "_Bool", 1, LOCK_OWNERLESS, 0},
};

static bool is_plain_lock(struct type type, const struct plain_lock *plain)
{
    if (type_size(type) != plain->size)
        return false;
    struct member member;
    return type_is_named(type, plain->name) || (plain->member && type_find_member(type, plain->member, &member) &&
                                                type_is_named(member.type, plain->member_type));
}

static bool from_plain_type(struct type type, uint64_t runtime_address, struct lock *lock)
{
    for (const struct plain_lock *plain = plain_locks; plain < plain_locks + COUNT_OF(plain_locks); plain++) {
        if (!is_plain_lock(type, plain))
            continue;
        *lock = (struct lock){
            .runtime_address = runtime_address,
            .kind = plain->kind,
            .word_size = plain->kind == LOCK_OWNERLESS ? plain->size : 0,
            .free_value = plain->free_value,
        };
        return true;
    }
    return false;
}

/* Anyone may call a class "mutex", so it must also be a pthread lock and nothing more. */
static bool from_cxx_type(struct type type, uint64_t runtime_address, struct lock *lock)
{
    static const char *const names[] = {"mutex",        "recursive_mutex",   "timed_mutex", "recursive_timed_mutex",
                                        "shared_mutex", "shared_timed_mutex"};
    bool is_named = false;
    for (size_t i = 0; i < COUNT_OF(names) && !is_named; i++)
        is_named = type_is_named(type, names[i]);
    struct member member = {.type = type};
    for (int depth = 0; is_named && depth < MAX_WRAPPERS && type_sole_member(member.type, &member); depth++)
        if (from_plain_type(member.type, runtime_address, lock))
            return true;
    return false;
}

/* rustc orders fields as it likes, and the wrappers between `inner` and the word differ between its versions. */
static bool from_rust_type(struct type type, uint64_t runtime_address, struct lock *lock)
{
    struct member member;
    if (!type_is_named(type, "Mutex<") || !type_find_member(type, "inner", &member))
        return false;
    runtime_address += member.offset;
    for (int depth = 0; depth < MAX_WRAPPERS && type_sole_member(member.type, &member); depth++) {
        if (member.name && strcmp(member.name, "futex") == 0 && type_size(member.type) == sizeof(uint32_t)) {
            *lock = (struct lock){
                .runtime_address = runtime_address, .kind = LOCK_OWNERLESS, .word_size = sizeof(uint32_t)};
            return true;
        }
    }
    return false;
}

bool lock_from_type(struct type type, uint64_t runtime_address, struct lock *lock)
{
    return from_plain_type(type, runtime_address, lock) || from_cxx_type(type, runtime_address, lock) ||
           from_rust_type(type, runtime_address, lock);
}

const char *lock_type_objection(struct type type)
{
    static const char condition[] = "a condition variable, which no thread holds; name the mutex that goes with it";
    static const char semaphore[] = "a semaphore, which has a count but no holder";
    static const struct {
        const char *name, *objection;
    } relatives[] = {
        {"pthread_cond_t", condition},
        {"cnd_t", condition},
        {"condition_variable", condition},
        {"condition_variable_any", condition},
        {"Condvar", condition},
        {"sem_t", semaphore},
        {"counting_semaphore<", semaphore},
        {"RwLock<", "a Rust RwLock, which records neither its writer nor its readers"},
    };
    for (size_t i = 0; i < COUNT_OF(relatives); i++)
        if (type_is_named(type, relatives[i].name))
            return relatives[i].objection;
    return NULL;
}

static bool could_be_mutex(const struct __pthread_mutex_s *mutex)
{
    const int protocols = KIND_ROBUST | KIND_INHERITS_PRIORITY | KIND_PROTECTS_PRIORITY;
    if (mutex->__kind & ~(KIND_TYPE | protocols | KIND_SHARED_OR_ELIDED) || mutex->__nusers > MAX_TID)
        return false;
    if (mutex->__kind & KIND_ROBUST)
        return (mutex->__lock & FUTEX_TID_MASK) <= MAX_TID;
    if (mutex->__list.__prev || mutex->__list.__next || (unsigned)mutex->__owner > MAX_TID)
        return false;
    if (mutex->__kind & protocols)
        return true;
    bool may_count = (mutex->__kind & KIND_TYPE) == PTHREAD_MUTEX_RECURSIVE;
    return (unsigned)mutex->__lock <= 2 && (mutex->__lock || !mutex->__owner) && (may_count || !mutex->__count);
}

static bool could_be_rwlock(const struct __pthread_rwlock_arch_t *rwlock)
{
    const unsigned futex_bits = 3, flag_bit_count = 3;
    return rwlock->__readers >> flag_bit_count <= MAX_TID && rwlock->__writers <= MAX_TID &&
           rwlock->__wrphase_futex <= futex_bits && rwlock->__writers_futex <= futex_bits && !rwlock->__pad3 &&
           !rwlock->__pad4 && !rwlock->__pad2 && (unsigned)rwlock->__cur_writer <= MAX_TID &&
           (unsigned)rwlock->__shared <= 1 && rwlock->__flags <= PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP;
}

/* Before glibc 2.25, it began with a lock of its own and a count of readers, and had counts for futexes. */
static bool could_be_old_rwlock(const struct __pthread_rwlock_arch_t *rwlock)
{
    const unsigned contended = 2, shared = 128;
    return rwlock->__readers <= contended && rwlock->__writers <= MAX_TID && rwlock->__pad3 <= MAX_TID &&
           rwlock->__pad4 <= MAX_TID && (unsigned)rwlock->__cur_writer <= MAX_TID &&
           !(rwlock->__writers && rwlock->__cur_writer) && !((unsigned)rwlock->__shared & ~shared) &&
           !rwlock->__rwelision && !rwlock->__pad2 && rwlock->__flags <= 1;
}

bool lock_from_contents(pid_t tid, uint64_t runtime_address, uint64_t size, struct lock *lock)
{
    if ((size != MUTEX_SIZE && size != RWLOCK_SIZE) || runtime_address % sizeof(uint32_t))
        return false;
    *lock = (struct lock){
        .runtime_address = runtime_address, .kind = size == MUTEX_SIZE ? LOCK_MUTEX : LOCK_RWLOCK, .is_unsure = true};
    /* A lock in use can change halfway through a read. */
    for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        union {
            pthread_mutex_t mutex;
            pthread_rwlock_t rwlock;
        } contents;
        if (!remote_read(tid, runtime_address, &contents, size))
            return false;
        if (size == MUTEX_SIZE
                ? could_be_mutex(&contents.mutex.__data)
                : could_be_rwlock(&contents.rwlock.__data) || could_be_old_rwlock(&contents.rwlock.__data))
            return true;
    }
    return false;
}
