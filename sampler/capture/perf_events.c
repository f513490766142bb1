#include "sampler/capture/perf_events.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

#include "sampler/target/diagnose.h"

struct perf_event_attr perf_watchpoint(uint64_t runtime_address, uint64_t size, uint64_t sample_type)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_BREAKPOINT,
        .bp_type = HW_BREAKPOINT_W,
        .bp_addr = runtime_address,
        .bp_len = size,
        .sample_period = 1,
        .sample_type = sample_type,
        .disabled = true,
        .exclude_kernel = true,
        .exclude_hv = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
}

static int open_event(struct perf_event_attr *attributes, pid_t tid, int cpu)
{
    attributes->size = sizeof *attributes;
    return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int perf_event_open_on_thread(struct perf_event_attr *attributes, pid_t tid)
{
    return open_event(attributes, tid, -1);
}

struct error *perf_events_open(struct perf_event_attr *attributes, fd_list *fds)
{
    for (int cpu = 0, count = libbpf_num_possible_cpus(); cpu < count; cpu++) {
        int fd = open_event(attributes, -1, cpu);
        if (fd >= 0)
            ARRAY_PUSH(fds, fd);
        else if (errno != ENODEV)
            return diagnose_ebpf("open a perf event", errno);
    }
    return fds->count ? NULL : error_new("cannot list the CPUs: is /sys mounted?");
}

void perf_events_close(fd_list *fds)
{
    ARRAY_FREE(fd, fds, close(*fd));
}

static uint64_t time_enabled_ns(int fd)
{
    uint64_t values[2];
    return read(fd, values, sizeof values) == sizeof values ? values[1] : 0;
}

bool perf_events_cover_all_cpus(const fd_list *fds)
{
    int count = 0;
    ARRAY_EACH(fd, fds) {
        uint64_t earlier_ns = time_enabled_ns(*fd);
        count += time_enabled_ns(*fd) != earlier_ns;
    }
    return count >= get_nprocs();
}

struct error *perf_buffer_map(int fd, size_t data_size, struct perf_event_mmap_page **buffer)
{
    void *memory = mmap(NULL, (size_t)getpagesize() + data_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return error_hint(error_from_errno(errno, "cannot map a perf buffer"),
                          "Raise the limit on locked memory (ulimit -l), or use --backend ptrace.");
    *buffer = memory;
    return NULL;
}

void perf_buffer_unmap(struct perf_event_mmap_page *buffer)
{
    munmap(buffer, buffer->data_offset + buffer->data_size);
}

static void copy_from_tail(const struct perf_event_mmap_page *buffer, char *bytes, size_t size)
{
    const char *data = (const char *)buffer + buffer->data_offset;
    size_t offset = buffer->data_tail % buffer->data_size, before_wrap = MIN(buffer->data_size - offset, size);
    memcpy(bytes, data + offset, before_wrap);
    memcpy(bytes + before_wrap, data, size - before_wrap);
}

bool perf_buffer_read(struct perf_event_mmap_page *buffer, void *record, size_t capacity)
{
    if (buffer->data_tail == __atomic_load_n(&buffer->data_head, __ATOMIC_ACQUIRE))
        return false;
    struct perf_event_header header;
    copy_from_tail(buffer, (char *)&header, sizeof header);
    copy_from_tail(buffer, record, MIN(header.size, capacity));
    __atomic_store_n(&buffer->data_tail, buffer->data_tail + header.size, __ATOMIC_RELEASE);
    return true;
}
