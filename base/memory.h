/* Allocation that cannot fail, and release at the end of a scope.
 * These end the program when memory runs out, so a size that comes from untrusted input must be bounded first. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>

#define ALLOCATES __attribute__((malloc, returns_nonnull))

ALLOCATES void *must_alloc(size_t size);
ALLOCATES void *must_zalloc(size_t size);
ALLOCATES char *must_strdup(const char *text);
ALLOCATES char *must_strndup(const char *text, size_t max_length);
ALLOCATES char *must_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
ALLOCATES char *must_vformat(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

/* In a function whose "..." follows `format`: the formatted text, for the caller to free. */
#define FORMAT_ARGUMENTS(format) \
    ({ \
        va_list arguments; \
        va_start(arguments, format); \
        char *formatted = must_vformat(format, arguments); \
        va_end(arguments); \
        formatted; \
    })

/* Replaces an allocated text, or NULL, with a longer one. The arguments may point into it. */
void must_append(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));

__attribute__((returns_nonnull)) void *must_realloc(void *memory, size_t count, size_t item_size);

/* An allocated copy of a struct, as in MUST_COPY((struct point){.x = 1}). */
#define MUST_COPY(...) \
    ({ \
        __typeof__(__VA_ARGS__) *made_copy = must_alloc(sizeof *made_copy); \
        *made_copy = (__VA_ARGS__); \
        made_copy; \
    })

/* Called on the thread whose allocation failed, which then tries once more. If that fails too, it is called with
 * `is_final`, and must not return. Set it before any thread starts; without one, the program aborts. */
typedef void memory_exhaustion_handler(bool is_final);
void memory_set_exhaustion_handler(memory_exhaustion_handler *handler);

/* For a large table with random accesses, each of which would miss the TLB with small pages. */
void memory_prefer_huge_pages(void *memory, size_t size);

void free_pointee(void *pointer);
void close_pointee(const int *fd);

#define CLEANUP(function) __attribute__((cleanup(function), unused))
#define AUTO_FREE CLEANUP(free_pointee)
#define AUTO_CLOSE CLEANUP(close_pointee) /* A negative descriptor is left alone. */

/* Move a value out of an AUTO_FREE or AUTO_CLOSE variable. */
#define TAKE_POINTER(variable) TAKE_VALUE(variable, NULL)
#define TAKE_FD(variable) TAKE_VALUE(variable, -1)
#define TAKE_VALUE(variable, empty) \
    ({ \
        __auto_type taken = (variable); \
        (variable) = (empty); \
        taken; \
    })

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
