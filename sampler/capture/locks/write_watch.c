#include "sampler/capture/locks/write_watch.h"

#include <sys/ioctl.h>

#include "base/memory.h"
#include "sampler/arch/lock_writes.h"
#include "sampler/capture/locks/budget.h"
#include "sampler/capture/perf_events.h"
#include "sampler/kernel_clock.h"
#include "symbolize/remote_memory.h"

enum {
    WRITES_PER_S = 1500, /* About 2% of a CPU. */
    WRITES_IN_ADVANCE = 400,
    BUFFER_SIZE = 128 << 10,
};

struct write {
    uint64_t ts_ns;
    pid_t tid;
    enum write_effect effect;
};

struct write_record {
    struct perf_event_header header;
    pid_t pid, tid;
    uint64_t ts_ns;
    uint64_t abi;
    uint64_t registers[WATCHED_REGISTER_COUNT];
};

struct write_watch {
    fd_list fds; /* Empty once it has given up. */
    ARRAY(struct perf_event_mmap_page *) buffers;
    ARRAY(struct write) writes;
    struct budget budget;
    pid_t owner;
    bool is_held; /* By `owner`, or if that is 0 by a thread that took it before we began. */
    uint64_t acquired_ns;
};

static void stop_watching(struct write_watch *watch)
{
    ARRAY_EACH(buffer, &watch->buffers) {
        perf_buffer_unmap(*buffer);
    }
    watch->buffers.count = 0;
    perf_events_close(&watch->fds);
}

void write_watch_close(struct write_watch *watch)
{
    if (!watch)
        return;
    stop_watching(watch);
    free(watch->buffers.items);
    free(watch->writes.items);
    free(watch);
}

/* A watchpoint on each CPU covers threads that are yet to start. */
static struct error *start_watching(struct write_watch *watch, const struct lock *lock)
{
    if (!ARCH_WATCHES_LOCK_WRITES)
        return error_new("writes cannot be watched on " ARCH_NAME);
    struct perf_event_attr attributes = perf_watchpoint(lock->runtime_address, lock->word_size,
                                                        PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER);
    attributes.sample_regs_user = WATCHED_REGISTER_MASK;
    TRY(perf_events_open(&attributes, &watch->fds));
    ARRAY_EACH(fd, &watch->fds) {
        struct perf_event_mmap_page *buffer;
        TRY(perf_buffer_map(*fd, BUFFER_SIZE, &buffer));
        ARRAY_PUSH(&watch->buffers, buffer);
    }
    ARRAY_EACH(fd, &watch->fds) {
        ioctl(*fd, PERF_EVENT_IOC_REFRESH, WRITES_IN_ADVANCE);
    }
    return NULL;
}

static void change_hands(struct write_watch *watch, const struct lock *lock, pid_t pid, struct write write,
                         event_list *events)
{
    watch->owner = write.effect == WRITE_ACQUIRES ? write.tid : 0;
    watch->is_held = watch->owner != 0;
    watch->acquired_ns = write.ts_ns;
    struct event *event = event_new(EVENT_LOCK_CHANGE, write.ts_ns, pid, watch->owner);
    event->change.address = lock->runtime_address;
    ARRAY_PUSH(events, event);
}

static void report_failure(struct write_watch *watch, const struct lock *lock, pid_t pid, enum watch_failure failure,
                           uint64_t ts_ns, event_list *events)
{
    change_hands(watch, lock, pid, (struct write){.ts_ns = ts_ns, .effect = WRITE_OTHER}, events);
    events->items[events->count - 1]->change.failure = failure;
    if (failure == WATCH_BEGAN_LATE)
        watch->is_held = true;
    else
        stop_watching(watch);
}

static bool is_free(const struct lock *lock, pid_t tid)
{
    uint64_t word = 0;
    return !remote_read(tid, lock->runtime_address, &word, lock->word_size) || word == lock->free_value;
}

/* False if the lock is over its budget. */
static bool read_writes(struct write_watch *watch, const struct lock *lock, pid_t pid)
{
    bool is_within_budget = true;
    for (size_t cpu = 0; cpu < watch->buffers.count; cpu++) {
        uint64_t count = 0;
        for (struct write_record record; perf_buffer_read(watch->buffers.items[cpu], &record, sizeof record);) {
            is_within_budget &= record.header.type == PERF_RECORD_SAMPLE;
            count++;
            if (is_within_budget && record.pid == pid)
                ARRAY_PUSH(&watch->writes, (struct write){kernel_clock_to_ours(record.ts_ns), record.tid,
                                                          arch_write_effect(record.tid, record.registers, lock)});
        }
        is_within_budget =
            is_within_budget && count < WRITES_IN_ADVANCE && budget_spend(&watch->budget, count, WRITES_PER_S);
        if (is_within_budget && count)
            ioctl(watch->fds.items[cpu], PERF_EVENT_IOC_REFRESH, count);
    }
    return is_within_budget;
}

void write_watch_update(struct write_watch **slot, const struct lock *lock, pid_t pid, pid_t reader_tid,
                        event_list *events)
{
    uint64_t read_ns = clock_now_ns();
    if (!*slot) {
        *slot = must_zalloc(sizeof **slot);
        struct error *error = start_watching(*slot, lock);
        if (error || !is_free(lock, reader_tid))
            report_failure(*slot, lock, pid, error ? WATCH_UNAVAILABLE : WATCH_BEGAN_LATE, read_ns, events);
        error_free(error);
    }
    struct write_watch *watch = *slot;
    bool was_let_go = watch->is_held && is_free(lock, reader_tid);
    watch->writes.count = 0;
    if (!read_writes(watch, lock, pid)) {
        report_failure(watch, lock, pid, WATCH_OVER_BUDGET, read_ns, events);
        return;
    }
    /* A release is reported a little after it is made, so the next holder's write may come first. */
    ARRAY_SORT(&watch->writes, array_compare_keys);
    ARRAY_EACH(write, &watch->writes) {
        if (write->ts_ns >= watch->acquired_ns &&
            (write->effect == WRITE_ACQUIRES || (write->effect == WRITE_OTHER && write->tid == watch->owner)))
            change_hands(watch, lock, pid, *write, events);
    }
    /* It was let go by a thread that we did not know to hold it. */
    if (was_let_go && watch->is_held && watch->acquired_ns < read_ns)
        change_hands(watch, lock, pid, (struct write){.ts_ns = read_ns, .effect = WRITE_OTHER}, events);
}
