/* What threads wait on that has no holder for us to find: a condition variable, a semaphore, any other futex. */
#include "base/memory.h"
#include "symbolize/locks/protocol.h"
#include "symbolize/locks/types.h"

const struct lock_protocol other_protocol = {0};

const char *lock_type_objection(const struct type *type)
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
        if (type_is_named(*type, relatives[i].name))
            return relatives[i].objection;
    return NULL;
}
