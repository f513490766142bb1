/* C++'s new and delete. jemalloc and tcmalloc have their own, which do not call malloc(). Each takes up to three words,
 * which are passed on as they came. A C program has no next ones, but may load a plugin that calls ours. */
#include <malloc.h>
#include <stdlib.h>

#include "preload/sampling.h"

typedef void *new_operator(size_t size, size_t second, size_t third);
typedef void delete_operator(void *block, size_t second, size_t third);

static void *new_by_libc(enum next_function function, const void *caller, size_t size, size_t alignment, size_t second,
                         size_t third)
{
    void *block = alignment ? memalign(alignment, size ?: 1) : malloc(size ?: 1);
    /* Only the C++ library can call the handler, and throw. */
    new_operator *real = block ? NULL : (new_operator *)next_find_for(function, caller);
    return real ? real(size, second, third) : block;
}

#define DEFINE_NEW(name, alignment) \
    EXPORTED new_operator name; \
    void *name(size_t size, size_t second, size_t third) \
    { \
        new_operator *next = NEXT(name); \
        return next ? SAMPLED(next(size, second, third), size) \
                    : new_by_libc(NEXT_##name, CALLER, size, alignment, second, third); \
    }
#define DEFINE_PLAIN_NEW(name) DEFINE_NEW(name, 0)
#define DEFINE_ALIGNED_NEW(name) DEFINE_NEW(name, second)

#define DEFINE_DELETE(name) \
    EXPORTED delete_operator name; \
    void name(void *block, size_t second, size_t third) \
    { \
        delete_operator *next = NEXT(name); \
        sampling_forget(block); \
        next ? next(block, second, third) : free(block); \
    }

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
NEW_OPERATORS(DEFINE_PLAIN_NEW, DEFINE_ALIGNED_NEW)
DELETE_OPERATORS(DEFINE_DELETE)
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
