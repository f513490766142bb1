/* malloc() and its family, and jemalloc's own calls, which may free what those allocate. */
#include <malloc.h>
#include <stdlib.h>

#include "preload/sampling.h"

static __attribute__((noinline)) void *malloc_slowly(size_t size)
{
    return NEXT(malloc) ? SAMPLED(NEXT(malloc)(size), size) : NULL;
}

/* A thread's first call goes the slow way, which finds the next function. */
EXPORTED void *malloc(size_t size)
{
    return sampling_passes(size) ? NEXT_IF_FOUND(malloc)(size) : malloc_slowly(size);
}

static __attribute__((noinline)) void free_slowly(void *block)
{
    recorder_free(block);
    if (NEXT(free))
        NEXT(free)(block);
}

EXPORTED void free(void *block)
{
    void (*next)(void *) = NEXT_IF_FOUND(free);
    if (LIKELY(next && !blocks_may_have(block)))
        next(block);
    else
        free_slowly(block);
}

EXPORTED void *calloc(size_t count, size_t size)
{
    /* An old glibc's dlsym() asks for memory that it can do without. */
    return NEXT(malloc) ? SAMPLED(NEXT(calloc)(count, size), count * size) : NULL;
}

EXPORTED void *realloc(void *block, size_t size)
{
    return SAMPLED_RESIZE(NEXT(realloc)(block, size), block, size);
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
    int code;
    (void)SAMPLED((code = NEXT(posix_memalign)(block, alignment, size), code ? NULL : *block), size);
    return code;
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    return SAMPLED(NEXT(aligned_alloc)(alignment, size), size);
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
    return SAMPLED(NEXT(memalign)(alignment, size), size);
}

EXPORTED void *valloc(size_t size)
{
    return SAMPLED(NEXT(valloc)(size), size);
}

EXPORTED void *pvalloc(size_t size)
{
    return SAMPLED(NEXT(pvalloc)(size), size);
}

EXPORTED void free_sized(void *block, size_t size);
EXPORTED void free_aligned_sized(void *block, size_t alignment, size_t size);

void free_sized(void *block, size_t size)
{
    (void)size;
    free(block);
}

void free_aligned_sized(void *block, size_t alignment, size_t size)
{
    (void)alignment, (void)size;
    free(block);
}

enum {
    JEMALLOC_ALIGNMENT_MASK = 0x3f,
    JEMALLOC_ZERO = 0x40
};

EXPORTED void *mallocx(size_t size, int flags);
EXPORTED void *rallocx(void *block, size_t size, int flags);
EXPORTED void dallocx(void *block, int flags);
EXPORTED void sdallocx(void *block, size_t size, int flags);

/* A program may call these only because it finds them, as BoringSSL does, so they must work without jemalloc. */
static void *mallocx_by_libc(size_t size, int flags)
{
    void *block = memalign((size_t)1 << (flags & JEMALLOC_ALIGNMENT_MASK), size);
    return block && flags & JEMALLOC_ZERO ? memset(block, 0, size) : block;
}

/* jemalloc may also come with a plugin, beside another malloc(). */
static void *find_jemalloc(enum next_function function, const void *caller, void *stand_in)
{
    if (!next_functions[function] && !next_find(function))
        next_functions[function] = next_find_for(function, caller) ?: stand_in;
    return next_functions[function];
}

#define JEMALLOC(name, stand_in) ((__typeof__(&(name)))find_jemalloc(NEXT_##name, CALLER, (void *)(stand_in)))

void *mallocx(size_t size, int flags)
{
    return SAMPLED(JEMALLOC(mallocx, mallocx_by_libc)(size, flags), size);
}

void *rallocx(void *block, size_t size, int flags)
{
    return SAMPLED_RESIZE(JEMALLOC(rallocx, realloc)(block, size, flags), block, size);
}

void dallocx(void *block, int flags)
{
    sampling_forget(block);
    JEMALLOC(dallocx, free)(block, flags);
}

void sdallocx(void *block, size_t size, int flags)
{
    sampling_forget(block);
    JEMALLOC(sdallocx, free)(block, size, flags);
}
