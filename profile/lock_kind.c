#include "profile/lock_kind.h"

#include <string.h>

#include "base/text.h"

static const struct lock_traits kinds[LOCK_KIND_COUNT] = {
    [LOCK_OTHER] = {"other", HOLDER_UNKNOWN},
    [LOCK_MUTEX] = {"mutex", HOLDER_OWNER_FIELD},
    [LOCK_RWLOCK] = {"rwlock", HOLDER_OWNER_FIELD, .has_readers = true},
    [LOCK_OWNERLESS] = {"ownerless", HOLDER_WRITES},
    [LOCK_GIL] = {"gil", HOLDER_RUNTIME, .is_global = true},
    [LOCK_FILE] = {"file", HOLDER_RELEASER},
    [LOCK_FUTEX] = {"futex", HOLDER_RELEASER},
    [LOCK_SEMAPHORE] = {"semaphore", HOLDER_RELEASER, .may_be_signal = true},
    [LOCK_OBJECT] = {"python", HOLDER_GUARD, .may_be_signal = true},
    [LOCK_LOOP] = {"loop", HOLDER_CALLBACK},
};

const struct lock_traits *lock_traits(enum lock_kind kind)
{
    return &kinds[kind];
}

const char *lock_kind_name(enum lock_kind kind)
{
    return kind < LOCK_KIND_COUNT ? kinds[kind].name : NULL;
}

enum lock_kind lock_kind_guess(const char *lock_name)
{
    if (strcmp(lock_name, GIL_NAME) == 0 || text_starts_with(lock_name, SUBINTERPRETER_GIL_PREFIX))
        return LOCK_GIL;
    return text_starts_with(lock_name, "flock ") || text_starts_with(lock_name, "fcntl ") ? LOCK_FILE : LOCK_OTHER;
}
