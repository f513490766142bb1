#include "symbolize/runtimes/python/gil.h"

#include <limits.h>
#include <stddef.h>

#include "symbolize/remote_memory.h"

enum {
    MAX_WAITERS = 1024,
};

/* pthread_cond_t. */
union condition {
    struct {
        uint64_t waits;
        uint64_t group_start; /* It moves when a signal finds a new group of waiters, and never passes `waits`. */
    } glibc;
    struct {
        uint64_t counters[4];
        uint64_t mutex; /* Set by the first wait. */
    } old_glibc;
    struct {
        uint64_t is_shared;
        uint64_t newest_waiter;
    } musl;
};

/* Each waiter of a musl condition has one of these on its own stack, and sleeps on `futex`. */
struct musl_waiter {
    uint64_t newer, older;
    uint32_t state, futex;
};

static uint64_t read_word(pid_t tid, uint64_t runtime_address)
{
    uint64_t word;
    return remote_read(tid, runtime_address, &word, sizeof word) ? word : 0;
}

bool python_has_gil(const struct python_layout *layout, pid_t tid, uint64_t runtime_address)
{
    if (!layout->is_free_threaded)
        return true;
    uint64_t interpreter = read_word(tid, runtime_address + layout->runtime_interpreters + layout->runtime_main_after);
    /* A value below INT_MAX means that the GIL is on only while some imports run. */
    return (uint32_t)read_word(tid, read_word(tid, interpreter + layout->interpreter_gil) + layout->gil_enabled) ==
           INT_MAX;
}

uint64_t python_gil_generation(struct remote_cache *cache, const struct python_layout *layout, uint64_t gil)
{
    uint32_t switches = 0;
    union condition condition = {0};
    remote_cache_read(cache, gil + layout->gil_switch_count, &switches, sizeof switches);
    remote_cache_read(cache, gil + layout->gil_condition, &condition, sizeof condition);
    /* In musl and old glibc, nothing tells a signal from a wait that timed out. */
    bool counts_signals =
        condition.old_glibc.mutex != gil + layout->gil_mutex && condition.glibc.group_start <= condition.glibc.waits;
    return (uint64_t)switches << 32 | (counts_signals ? (uint32_t)condition.glibc.group_start : 0);
}

bool python_gil_has_futex(struct remote_cache *cache, const struct python_layout *layout, uint64_t gil, uint64_t futex)
{
    if (futex - gil < layout->gil_size)
        return true;
    union condition condition;
    if (!remote_cache_read(cache, gil + layout->gil_condition, &condition, sizeof condition) ||
        condition.musl.is_shared || !condition.musl.newest_waiter)
        return false;
    uint64_t address = futex - offsetof(struct musl_waiter, futex);
    for (size_t i = 0; i < MAX_WAITERS && address != condition.musl.newest_waiter; i++) {
        struct musl_waiter waiter;
        if (!remote_cache_read(cache, address, &waiter, sizeof waiter))
            return false;
        address = waiter.newer;
    }
    return address == condition.musl.newest_waiter;
}
