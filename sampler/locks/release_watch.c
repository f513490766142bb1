#include "sampler/locks/release_watch.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/memory.h"
#include "sampler/locks/budget.h"
#include "sampler/perf_events.h"

enum {
    POOL_SIZE = 16,
    ARMINGS_PER_S = 500,
};

struct release_watch {
    struct perf_event_mmap_page *buffer; /* NULL in a free slot. */
    int fd;
    pid_t tid;
    uint64_t address;
    bool is_armed;
    uint64_t armed_ns;
};

/* Opening one takes ten times as long as arming it, so they are kept for the same thread's next hold. */
struct release_watches {
    struct release_watch pool[POOL_SIZE];
    struct budget budget;
    int own_fd;
};

static int open_watchpoint(pid_t tid, uint64_t address)
{
    struct perf_event_attr attributes = perf_watchpoint(address, sizeof(int), PERF_SAMPLE_TIME);
    return perf_event_open_on_thread(&attributes, tid);
}

struct release_watches *release_watches_open(void)
{
    /* The first event on any thread takes the kernel milliseconds, which are better spent now than during a hold. */
    struct release_watches *watches = must_zalloc(sizeof *watches);
    watches->own_fd = open_watchpoint(0, (uintptr_t)&watches->own_fd);
    if (watches->own_fd < 0)
        free(TAKE_POINTER(watches));
    return watches;
}

void release_watch_cancel(struct release_watch *watch)
{
    if (!watch || !watch->buffer)
        return;
    perf_buffer_unmap(watch->buffer);
    close(watch->fd);
    *watch = (struct release_watch){0};
}

void release_watches_close(struct release_watches *watches)
{
    if (!watches)
        return;
    for (size_t i = 0; i < POOL_SIZE; i++)
        release_watch_cancel(&watches->pool[i]);
    close(watches->own_fd);
    free(watches);
}

/* The idle one for that thread and address, or else the slot that has been idle longest, emptied. */
static struct release_watch *find_slot(struct release_watches *watches, pid_t tid, uint64_t address)
{
    struct release_watch *oldest = NULL;
    for (struct release_watch *watch = watches->pool; watch < watches->pool + POOL_SIZE; watch++) {
        if (watch->is_armed)
            continue;
        if (watch->tid == tid && watch->address == address)
            return watch;
        /* A thread has only four, and an idle one takes one of them. */
        if (watch->tid == tid)
            release_watch_cancel(watch);
        if (!oldest || watch->armed_ns < oldest->armed_ns)
            oldest = watch;
    }
    release_watch_cancel(oldest);
    return oldest;
}

static bool open_slot(struct release_watch *watch, pid_t tid, uint64_t address)
{
    AUTO_CLOSE int fd = open_watchpoint(tid, address);
    if (fd >= 0)
        error_free(perf_buffer_map(fd, (size_t)getpagesize(), &watch->buffer));
    if (watch->buffer)
        *watch = (struct release_watch){.buffer = watch->buffer, .fd = TAKE_FD(fd), .tid = tid, .address = address};
    return watch->buffer != NULL;
}

struct release_watch *release_watch_arm(struct release_watches *watches, pid_t tid, uint64_t runtime_address)
{
    if (!budget_spend(&watches->budget, 1, ARMINGS_PER_S))
        return NULL;
    struct release_watch *watch = find_slot(watches, tid, runtime_address);
    if (!watch || (!watch->buffer && !open_slot(watch, tid, runtime_address)))
        return NULL;
    /* A second write may have slipped in before the kernel switched it off. */
    while (release_watch_take_hit(watch))
        continue;
    if (ioctl(watch->fd, PERF_EVENT_IOC_REFRESH, 1) != 0) {
        release_watch_cancel(watch);
        return NULL;
    }
    watch->is_armed = true;
    watch->armed_ns = clock_now_ns();
    return watch;
}

uint64_t release_watch_take_hit(struct release_watch *watch)
{
    struct {
        struct perf_event_header header;
        uint64_t ts_ns;
    } record;
    while (perf_buffer_read(watch->buffer, &record, sizeof record)) {
        if (record.header.type == PERF_RECORD_SAMPLE) {
            watch->is_armed = false;
            return record.ts_ns;
        }
    }
    return 0;
}
