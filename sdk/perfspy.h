/* Puts a C or C++ program's own spans, counters and flows on perfspy's timeline, and lets it profile itself.
 * There is nothing to link. It needs C99 or C++11, with GCC or Clang. With PERFSPY_DISABLE defined, or anywhere but on
 * 64-bit Linux, it compiles to nothing. Names that this file does not describe are private. */
#ifndef PERFSPY_H
#define PERFSPY_H

#include <stddef.h>
#include <stdint.h>

/* Events. Each takes a name and then any of the options below, which are evaluated only while someone records.
 * Each gives 0, or EINVAL for a name that is empty or NULL. None blocks or changes errno. */

/* perfspy_begin(NAME, OPTIONS...) needs a perfspy_end() on the same thread, even if it failed. */
#define perfspy_begin(...) PERFSPY_EVENT(PERFSPY_WIRE_BEGIN, __VA_ARGS__, perfspy_last_option())
#define perfspy_end() ((void)(PERFSPY_IS_ON() && perfspy_write_end()))

/* perfspy_end_with(OPTIONS...) also adds arguments to the span. */
#define perfspy_end_with(...) ((void)PERFSPY_EVENT(PERFSPY_WIRE_END, "end", __VA_ARGS__, perfspy_last_option()))

/* PERFSPY_SCOPE(NAME, OPTIONS...); is a span until the block is left, by any way but longjmp. */
#define PERFSPY_SCOPE(...) \
    __attribute__((cleanup(perfspy_leave_scope), unused)) const int PERFSPY_JOIN(perfspy_scope_, __COUNTER__) = \
        PERFSPY_ENTER_SCOPE(__VA_ARGS__, perfspy_last_option())

/* perfspy_instant(NAME, OPTIONS...) */
#define perfspy_instant(...) PERFSPY_EVENT(PERFSPY_WIRE_INSTANT, __VA_ARGS__, perfspy_last_option())

/* perfspy_counter(NAME, VALUE, OPTIONS...) */
#define perfspy_counter(name, ...) PERFSPY_COUNTER(name, __VA_ARGS__, perfspy_last_option())

/* perfspy_flow_start(NAME, ID, OPTIONS...) and so on. Points with the same name and id are one flow, on any threads. */
#define perfspy_flow_start(name, ...) PERFSPY_FLOW(PERFSPY_WIRE_FLOW_START, name, __VA_ARGS__, perfspy_last_option())
#define perfspy_flow_step(name, ...) PERFSPY_FLOW(PERFSPY_WIRE_FLOW_STEP, name, __VA_ARGS__, perfspy_last_option())
#define perfspy_flow_end(name, ...) PERFSPY_FLOW(PERFSPY_WIRE_FLOW_END, name, __VA_ARGS__, perfspy_last_option())

struct perfspy_option {
    int tag;
    const char *key, *text;
    uint64_t number;
};

/* Texts are copied at once. */
static inline struct perfspy_option perfspy_category(const char *category);
static inline struct perfspy_option perfspy_text(const char *key, const char *value);
static inline struct perfspy_option perfspy_integer(const char *key, int64_t value);
static inline struct perfspy_option perfspy_real(const char *key, double value);

/* The span records how much the process's resident memory grew. That takes a few microseconds at each end. */
static inline struct perfspy_option perfspy_memory(void);

/* Whether any perfspy is recording this program's events, at its own request or not. */
static inline int perfspy_is_recording(void);

/* Self-profiling. These run $PERFSPY_PROGRAM, or else `perfspy` from the PATH, and wait for it. Each returns NULL for
 * success, or else a message that lasts until the next of these calls. */

/* Returns once recording has begun. `title` may be NULL. The last recording is discarded. */
static inline const char *perfspy_start(const char *title);

/* The same with more options of `perfspy record`, such as {"--rate", "1000", NULL}. */
static inline const char *perfspy_start_with(const char *title, const char *const *options);

static inline const char *perfspy_stop(void);

/* Writes the recording that was stopped last, in the format that the file's ending names. */
static inline const char *perfspy_save(const char *path);

struct perfspy_function_statistics {
    const char *name;
    double self_ms, total_ms;
};

struct perfspy_span_statistics {
    const char *name;
    uint64_t count;
    double self_ms, total_ms, median_ms, p90_ms, p99_ms, max_ms;
    int64_t memory_bytes;
};

struct perfspy_statistics {
    const char *title; /* Or "". */
    double duration_s;
    uint64_t samples, lost_samples, lost_events;
    struct perfspy_function_statistics *functions; /* In the order of `perfspy report`, like the spans. */
    struct perfspy_span_statistics *spans;
    size_t function_count, span_count;
    char *storage;
};

/* Reads any profile, or with NULL the recording that was stopped last. It fails with a message that says so if the
 * perfspy program is too old for this header. Freeing is safe after a failure too. */
static inline const char *perfspy_load_statistics(const char *path, struct perfspy_statistics *statistics);
static inline void perfspy_free_statistics(struct perfspy_statistics *statistics);

/* The rest is C that must also pass as C++. */
#pragma GCC diagnostic push
#ifdef __cplusplus
#pragma GCC diagnostic ignored "-Wold-style-cast"
#pragma GCC diagnostic ignored "-Wzero-as-null-pointer-constant"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuseless-cast"
#endif
#else
#pragma GCC diagnostic ignored "-Wdeclaration-after-statement"
#endif

#include "perfspy/arch/abi.h"
#include "perfspy/events.h"

#if defined(PERFSPY_DISABLE) || !defined(PERFSPY_IS_SUPPORTED)
#include "perfspy/disabled.h"
#else
#include "perfspy/lifetime.h"
#include "perfspy/statistics.h"
#endif

#pragma GCC diagnostic pop

#endif
