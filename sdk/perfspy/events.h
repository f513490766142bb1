/* Part of perfspy.h: what its macros expand to, and their options. */
#ifndef PERFSPY_EVENTS_H
#define PERFSPY_EVENTS_H

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "wire.h"

#define PERFSPY_JOIN(a, b) PERFSPY_JOIN_EXPANDED(a, b)
#define PERFSPY_JOIN_EXPANDED(a, b) a##b

/* The compiler drops the check of the name where it is a literal, or where nobody looks at the result. */
#define PERFSPY_EVENT(type, name, ...) \
    __extension__({ \
        const char *const perfspy_name = (name); \
        if (PERFSPY_IS_ON()) \
            PERFSPY_WRITE(type, perfspy_name, __VA_ARGS__); \
        perfspy_check_name(perfspy_name); \
    })

#define PERFSPY_WRITE(type, name, ...) \
    __extension__({ \
        const struct perfspy_option perfspy_options[] = {__VA_ARGS__}; \
        perfspy_write(type, name, perfspy_length(name), perfspy_options); \
    })

#define PERFSPY_ENTER_SCOPE(name, ...) \
    __extension__({ \
        const char *const perfspy_name = (name); \
        PERFSPY_IS_ON() ? PERFSPY_WRITE(PERFSPY_WIRE_BEGIN, perfspy_name, __VA_ARGS__) : 0; \
    })

#define PERFSPY_COUNTER(name, value, ...) \
    PERFSPY_EVENT(PERFSPY_WIRE_COUNTER, name, perfspy_real_option(PERFSPY_WIRE_FIELD_VALUE, "", value), __VA_ARGS__)
#define PERFSPY_FLOW(type, name, id, ...) \
    PERFSPY_EVENT(type, name, perfspy_make_option(PERFSPY_WIRE_FIELD_FLOW, "", "", id), __VA_ARGS__)

/* `options` ends with perfspy_last_option(). Both return 1. */
static int perfspy_write(int type, const char *name, size_t length, const struct perfspy_option *options);
static int perfspy_write_end(void);

static inline int perfspy_check_name(const char *name)
{
    return name && *name ? 0 : EINVAL;
}

static inline size_t perfspy_length(const char *text)
{
    return text ? strlen(text) : 0;
}

static inline void perfspy_leave_scope(const int *has_begun)
{
    if (__builtin_expect(*has_begun, 0))
        perfspy_write_end();
}

static inline struct perfspy_option perfspy_make_option(int tag, const char *key, const char *text, uint64_t number)
{
    struct perfspy_option option = {tag, key, text, number};
    return option;
}

static inline struct perfspy_option perfspy_real_option(int tag, const char *key, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return perfspy_make_option(tag, key, NULL, bits);
}

static inline struct perfspy_option perfspy_last_option(void)
{
    return perfspy_make_option(0, NULL, NULL, 0);
}

static inline struct perfspy_option perfspy_category(const char *category)
{
    return perfspy_make_option(PERFSPY_WIRE_FIELD_CATEGORY, NULL, category, 0);
}

static inline struct perfspy_option perfspy_text(const char *key, const char *value)
{
    return perfspy_make_option(PERFSPY_WIRE_FIELD_TEXT, key, value, 0);
}

static inline struct perfspy_option perfspy_integer(const char *key, int64_t value)
{
    return perfspy_make_option(PERFSPY_WIRE_FIELD_INTEGER, key, NULL, (uint64_t)value);
}

static inline struct perfspy_option perfspy_real(const char *key, double value)
{
    return perfspy_real_option(PERFSPY_WIRE_FIELD_REAL, key, value);
}

static inline struct perfspy_option perfspy_memory(void)
{
    return perfspy_make_option(PERFSPY_WIRE_FIELD_RESIDENT, NULL, NULL, 0);
}

static inline void perfspy_free_statistics(struct perfspy_statistics *statistics)
{
    free(statistics->functions);
    free(statistics->spans);
    free(statistics->storage);
    memset(statistics, 0, sizeof *statistics);
}

#endif
