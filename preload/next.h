/* The functions that the library stands in front of. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)
#define LIKELY(condition) __builtin_expect(!!(condition), 1)

/* Each is named as its symbol. The first two must be found first, as dlsym() may call them. */
/* clang-format off */
#define NEXT_FUNCTIONS(X) \
    X(calloc) X(malloc) X(free) X(realloc) X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc) X(pvalloc) \
    X(mallocx) X(rallocx) X(dallocx) X(sdallocx) X(mmap) X(munmap) X(mremap) X(exit) X(_exit) X(execve) X(execvpe) \
    X(fexecve) X(posix_spawn) X(posix_spawnp) X(system) X(popen) NEW_OPERATORS(X, X) DELETE_OPERATORS(X)

#define NEW_OPERATORS(PLAIN, ALIGNED) \
    PLAIN(_Znwm) PLAIN(_Znam) PLAIN(_ZnwmRKSt9nothrow_t) PLAIN(_ZnamRKSt9nothrow_t) \
    ALIGNED(_ZnwmSt11align_val_t) ALIGNED(_ZnamSt11align_val_t) \
    ALIGNED(_ZnwmSt11align_val_tRKSt9nothrow_t) ALIGNED(_ZnamSt11align_val_tRKSt9nothrow_t)

#define DELETE_OPERATORS(X) \
    X(_ZdlPv) X(_ZdaPv) X(_ZdlPvm) X(_ZdaPvm) X(_ZdlPvRKSt9nothrow_t) X(_ZdaPvRKSt9nothrow_t) \
    X(_ZdlPvSt11align_val_t) X(_ZdaPvSt11align_val_t) X(_ZdlPvmSt11align_val_t) X(_ZdaPvmSt11align_val_t) \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t) X(_ZdaPvSt11align_val_tRKSt9nothrow_t)
/* clang-format on */

enum next_function {
#define AS_CONSTANT(name) NEXT_##name,
    NEXT_FUNCTIONS(AS_CONSTANT)
#undef AS_CONSTANT
    NEXT_COUNT
};

/* NULL until they have been looked up, and for one that no library had then. */
extern void *next_functions[NEXT_COUNT];

/* Looks them all up, once. Other libraries may allocate before ours has started. Returns that one. */
void *next_find(enum next_function function);

/* The next function of that name, with the type of ours. */
#define NEXT_IF_FOUND(name) ((__typeof__(&(name)))next_functions[NEXT_##name])
#define NEXT(name) (LIKELY(NEXT_IF_FOUND(name)) ? NEXT_IF_FOUND(name) : (__typeof__(&(name)))next_find(NEXT_##name))

/* What the code at `caller` would have called without us, where that came with a dlopen(); or NULL. */
void *next_find_for(enum next_function function, const void *caller);

struct code_range {
    uintptr_t start, size;
};

/* The loaded segment that has that address. Not for use within an allocation. */
struct code_range code_range_around(const void *address);

static inline bool code_range_has(const struct code_range *range, const void *address)
{
    return (uintptr_t)address - range->start < range->size;
}
