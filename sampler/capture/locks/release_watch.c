#include "sampler/capture/locks/release_watch.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/memory.h"
#include "sampler/capture/locks/budget.h"
#include "sampler/capture/perf_events.h"
#include "sampler/kernel_clock.h"

enum {
    ARMINGS_PER_S = 200
};

/* Never armed twice: on some kernels, a watchpoint that has used up its hits stays silent when it is enabled again. */
struct release_watch {
    struct perf_event_mmap_page *buffer;
    int fd;
};

struct release_watches {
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

void release_watches_close(struct release_watches *watches)
{
    if (watches)
        close(watches->own_fd);
    free(watches);
}

void release_watch_close(struct release_watch *watch)
{
    if (!watch)
        return;
    if (watch->buffer)
        perf_buffer_unmap(watch->buffer);
    close_pointee(&watch->fd);
    free(watch);
}

struct release_watch *release_watch_arm(struct release_watches *watches, pid_t tid, uint64_t runtime_address)
{
    if (!budget_spend(&watches->budget, 1, ARMINGS_PER_S))
        return NULL;
    struct release_watch *watch = MUST_COPY((struct release_watch){.fd = open_watchpoint(tid, runtime_address)});
    if (watch->fd >= 0)
        error_free(perf_buffer_map(watch->fd, (size_t)getpagesize(), &watch->buffer));
    if (!watch->buffer || ioctl(watch->fd, PERF_EVENT_IOC_REFRESH, 1) != 0)
        release_watch_close(TAKE_POINTER(watch));
    return watch;
}

uint64_t release_watch_take_hit(struct release_watch *watch)
{
    struct {
        struct perf_event_header header;
        uint64_t ts_ns;
    } record;
    while (perf_buffer_read(watch->buffer, &record, sizeof record))
        if (record.header.type == PERF_RECORD_SAMPLE)
            return kernel_clock_to_ours(record.ts_ns);
    return 0;
}
