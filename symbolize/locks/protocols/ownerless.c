/* One word that says free or taken, and no more: a spinlock, an atomic_flag, Rust's Mutex or glibc's internal lock. */
#include <string.h>

#include "symbolize/arch/glibc.h"
#include "symbolize/locks/protocol.h"
#include "symbolize/locks/types.h"

enum {
    MAX_WRAPPERS = 8
};

/* rustc orders fields as it likes, and the wrappers between `inner` and the word differ between its versions. */
static bool from_rust_type(struct type type, struct lock *lock)
{
    struct member member;
    if (!type_is_named(type, "Mutex<") || !type_find_member(type, "inner", &member))
        return false;
    lock->runtime_address += member.offset;
    lock->word_size = sizeof(uint32_t);
    for (int depth = 0; depth < MAX_WRAPPERS && type_sole_member(member.type, &member); depth++)
        if (member.name && strcmp(member.name, "futex") == 0 && type_size(member.type) == lock->word_size)
            return true;
    return false;
}

static bool from_type(const struct type *type, struct lock *lock)
{
    uint64_t size = type_size(*type);
    lock->word_size = (uint32_t)size;
    if (size == sizeof(uint32_t) && type_is_named(*type, "pthread_spinlock_t")) {
        lock->free_value = SPINLOCK_FREE_VALUE;
        return true;
    }
    return (size == 1 && type_is_typedef(*type, "atomic_flag", "__val", "_Bool")) || from_rust_type(*type, lock);
}

const struct lock_protocol ownerless_protocol = {
    .from_type = from_type,
};
