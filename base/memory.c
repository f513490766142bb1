#include "base/memory.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE_SIZE ((size_t)2 << 20)

static void *or_abort(void *memory)
{
    if (!memory)
        abort();
    return memory;
}

void *must_alloc(size_t size)
{
    return or_abort(malloc(size ? size : 1));
}

void *must_zalloc(size_t size)
{
    return or_abort(calloc(1, size ? size : 1));
}

char *must_strdup(const char *text)
{
    return or_abort(strdup(text));
}

char *must_strndup(const char *text, size_t max_length)
{
    return or_abort(strndup(text, max_length));
}

char *must_vformat(const char *format, va_list arguments)
{
    char *text;
    return or_abort(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *must_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = must_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void *must_realloc(void *memory, size_t count, size_t item_size)
{
    return or_abort(reallocarray(memory, count ? count : 1, item_size));
}

void memory_prefer_huge_pages(void *memory, size_t size)
{
    size_t skipped = -(uintptr_t)memory % HUGE_PAGE_SIZE;
    if (size >= 2 * HUGE_PAGE_SIZE)
        madvise((char *)memory + skipped, (size - skipped) / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE, MADV_HUGEPAGE);
}

void free_pointee(void *pointer)
{
    free(*(void **)pointer);
}

void close_pointee(const int *fd)
{
    int saved_errno = errno;
    if (*fd >= 0)
        close(*fd);
    errno = saved_errno;
}
