/* What threads wait on that has no holder for us to find: a condition variable, or a futex that we cannot tell. */
#include "base/memory.h"
#include "symbolize/locks/protocol.h"
#include "symbolize/locks/types.h"

const struct lock_protocol other_protocol = {0};

const char *lock_type_objection(const struct type *type)
{
    static const char *const conditions[] = {"pthread_cond_t", "cnd_t", "condition_variable", "condition_variable_any",
                                             "Condvar"};
    for (size_t i = 0; i < COUNT_OF(conditions); i++)
        if (type_is_named(*type, conditions[i]))
            return "a condition variable, which no thread holds; name the mutex that goes with it";
    return NULL;
}
