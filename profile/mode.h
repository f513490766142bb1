/* What a profile measures. Each mode is a row of traits in a file of its own, in profile/modes/. Other code asks for a
 * trait, and names a mode only to choose it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum mode {
    MODE_CPU,
    MODE_WALL,
    MODE_OFF_CPU,
    MODE_MEMORY,
    MODE_HEAP,
    MODE_HEAP_PEAK,
    MODE_HEAP_ALLOCATED,
    MODE_COUNT
};

/* What makes a backend take a sample. */
enum sample_trigger {
    TRIGGER_CPU_TIMER,  /* A thread has used a period of CPU time. */
    TRIGGER_SWEEP,      /* A period has passed, and every thread is looked at. */
    TRIGGER_GROWTH,     /* The process has gained resident pages. */
    TRIGGER_ALLOCATION, /* A thread has allocated a random number of bytes. */
};

struct mode_traits {
    const char *name;        /* As --mode, JSON and files spell it. */
    const char *quantity;    /* In a sentence, such as "CPU time". */
    const char *title;       /* Of a picture, such as "CPU". */
    const char *pprof_type;  /* Of the sample value that is a time. */
    const char *weight_noun; /* After a total weight, as in "120 samples" or "4 MB first touched". */
    enum sample_trigger trigger;
    uint32_t default_rate_hz;
    bool weighs_bytes;             /* Otherwise a weight is a number of periods, and so a time. */
    bool has_running, has_off_cpu; /* Whether it keeps the samples of threads that are on a CPU, and of the rest. */
};

const struct mode_traits *mode_traits(enum mode mode);

/* The name of each mode, or NULL from MODE_COUNT on. */
const char *mode_name(enum mode mode);

static inline enum sample_trigger mode_trigger(enum mode mode)
{
    return mode_traits(mode)->trigger;
}

/* Whether it keeps only the samples of running threads, so that its weights are CPU time. */
static inline bool mode_counts_cpu_time(enum mode mode)
{
    return !mode_traits(mode)->has_off_cpu;
}

static inline bool mode_weighs_bytes(enum mode mode)
{
    return mode_traits(mode)->weighs_bytes;
}

/* Whether the samples are a view of a log of allocations and frees. One recording gives each such mode. */
static inline bool mode_is_of_heap(enum mode mode)
{
    return mode_trigger(mode) == TRIGGER_ALLOCATION;
}

/* Whether each thread is sampled at every tick, running or not, so that its samples add up to the time that passed. */
static inline bool mode_samples_all_time(enum mode mode)
{
    return mode_trigger(mode) == TRIGGER_SWEEP && mode_traits(mode)->has_running;
}

/* Whether the samples of running threads add up to their CPU time. */
static inline bool mode_includes_cpu_time(enum mode mode)
{
    return mode_traits(mode)->has_running && !mode_weighs_bytes(mode);
}
