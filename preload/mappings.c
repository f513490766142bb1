#include "preload/mappings.h"

#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/runtime.h"
#include "preload/sampling.h"

static struct code_range allocator_code;

void mappings_start(void)
{
    allocator_code = code_range_around((const void *)NEXT(malloc));
}

/* An allocator maps memory as it starts, when looking the next function up would call it again. */
#define NEXT_OR_SYSTEM(name, ...) \
    (NEXT_IF_FOUND(name) ? (long)NEXT_IF_FOUND(name)(__VA_ARGS__) : syscall(SYS_##name, __VA_ARGS__))

static size_t whole_pages(size_t size)
{
    return roundup(size, (size_t)getpagesize());
}

static bool forget(void *start, size_t size)
{
    return (uintptr_t)start % (uintptr_t)getpagesize() == 0 && recorder_unmap((uintptr_t)start, whole_pages(size));
}

/* Addresses that are only reserved, as they cannot be written, are not memory yet. */
static bool is_counted(int protection, int flags, const void *caller)
{
    return allocator_code.size && flags & MAP_ANONYMOUS && protection & PROT_WRITE &&
           !code_range_has(&allocator_code, caller) && (flags & MAP_SHARED || !runtime_has_code(caller));
}

EXPORTED void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (flags & MAP_FIXED)
        forget(address, size);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    void *start = (void *)NEXT_OR_SYSTEM(mmap, address, size, protection, flags, fd, offset);
    if (start != MAP_FAILED && is_counted(protection, flags, CALLER) && !sampling_passes(whole_pages(size)))
        sampling_take(start, whole_pages(size), BLOCK_MAPPED);
    return start;
}

EXPORTED void *mmap64(void *address, size_t size, int protection, int flags, int fd, off_t offset)
    __attribute__((alias("mmap")));

EXPORTED int munmap(void *address, size_t size)
{
    forget(address, size);
    return (int)NEXT_OR_SYSTEM(munmap, address, size);
}

/* Only of a sampled mapping is it known to be anonymous. */
EXPORTED void *mremap(void *address, size_t old_size, size_t size, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    void *wanted = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    bool was_sampled = forget(address, old_size);
    if (flags & MREMAP_FIXED)
        forget(wanted, size);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    void *start = (void *)NEXT_OR_SYSTEM(mremap, address, old_size, size, flags, wanted);
    size_t kept = whole_pages(start == MAP_FAILED ? old_size : size);
    if (was_sampled)
        recorder_sample(start == MAP_FAILED ? address : start, kept, kept, BLOCK_MAPPED);
    return start;
}
