#include "base/memory.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE_SIZE ((size_t)2 << 20)

static memory_exhaustion_handler *exhaustion_handler;

void memory_set_exhaustion_handler(memory_exhaustion_handler *handler)
{
    exhaustion_handler = handler;
}

static void report_exhaustion(bool is_final)
{
    if (exhaustion_handler)
        exhaustion_handler(is_final);
    if (is_final)
        abort();
}

/* Evaluates `allocation` again if it gives NULL. */
#define INSIST(allocation) \
    ({ \
        void *allocated; \
        for (bool is_final = false; !(allocated = (allocation)); is_final = true) \
            report_exhaustion(is_final); \
        allocated; \
    })

void *must_alloc(size_t size)
{
    return INSIST(malloc(size ? size : 1));
}

void *must_zalloc(size_t size)
{
    return INSIST(calloc(1, size ? size : 1));
}

char *must_strdup(const char *text)
{
    return INSIST(strdup(text));
}

char *must_strndup(const char *text, size_t max_length)
{
    return INSIST(strndup(text, max_length));
}

__attribute__((format(printf, 1, 0))) static char *try_vformat(const char *format, va_list arguments)
{
    va_list copy;
    va_copy(copy, arguments);
    char *text;
    int length = vasprintf(&text, format, copy);
    va_end(copy);
    return length < 0 ? NULL : text;
}

char *must_vformat(const char *format, va_list arguments)
{
    return INSIST(try_vformat(format, arguments));
}

void must_append(char **text, const char *format, ...)
{
    AUTO_FREE char *earlier = *text;
    AUTO_FREE char *more = FORMAT_ARGUMENTS(format);
    *text = must_format("%s%s", earlier ?: "", more);
}

char *must_format(const char *format, ...)
{
    return FORMAT_ARGUMENTS(format);
}

void *must_realloc(void *memory, size_t count, size_t item_size)
{
    return INSIST(reallocarray(memory, count ? count : 1, item_size));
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
