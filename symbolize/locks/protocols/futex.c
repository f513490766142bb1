/* Locks that have waiters sleep on a futex and record no owner, and semaphores. Their releaser is taken to hold them.
 */
#include <string.h>

#include "symbolize/locks/protocol.h"
#include "symbolize/locks/types.h"

static bool lock_has_type(const struct type *type, struct lock *lock)
{
    struct member member;
    if (type_is_named(*type, "RwLock<") && type_find_member(*type, "inner", &member) &&
        type_find_member(member.type, "writer_notify", &(struct member){0})) {
        lock->runtime_address += member.offset;
        return true;
    }
    if (type_is_named(*type, "Mutex") && type_sole_member(*type, &member) && member.name &&
        strcmp(member.name, "mu_") == 0 && type_is_named(member.type, "atomic<"))
        return true; /* abseil's. */
    if (type_is_named(*type, "PyMutex") && type_size(*type) == 1)
        return true;
    return type_is_musls(*type) && (type_is_named(*type, "pthread_mutex_t") || type_is_named(*type, "mtx_t") ||
                                    type_is_named(*type, "pthread_rwlock_t"));
}

static bool semaphore_has_type(const struct type *type, struct lock *lock)
{
    (void)lock;
    return (type_is_named(*type, "sem_t") && type_size(*type) == SEMAPHORE_SIZE) ||
           type_is_named(*type, "counting_semaphore<");
}

const struct lock_protocol futex_protocol = {.from_type = lock_has_type};
const struct lock_protocol semaphore_protocol = {.from_type = semaphore_has_type};
