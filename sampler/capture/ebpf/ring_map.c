#include "sampler/capture/ebpf/ring_map.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "bpf/shared.h"

enum {
    MAX_RECORD_SIZE = 2 * PIECE_MAX_SIZE
};

static size_t readable_size(const struct ring_map *ring)
{
    return (size_t)getpagesize() + ring->size + MAX_RECORD_SIZE;
}

static void *map_part(int ring_fd, size_t size, int protection, off_t offset)
{
    void *start = mmap(NULL, size, protection, MAP_SHARED, ring_fd, offset);
    return start == MAP_FAILED ? NULL : start;
}

struct error *ring_map_open(struct ring_map *ring, int ring_fd)
{
    *ring = (struct ring_map){0};
    struct bpf_map_info info = {0};
    if (bpf_obj_get_info_by_fd(ring_fd, &info, &(uint32_t){sizeof info}) != 0)
        return error_from_errno(errno, "cannot find the size of a BPF ring");
    ring->size = info.max_entries;
    ring->wakeup_fd = epoll_create1(EPOLL_CLOEXEC);
    if (ring->wakeup_fd < 0 ||
        epoll_ctl(ring->wakeup_fd, EPOLL_CTL_ADD, ring_fd, &(struct epoll_event){.events = EPOLLIN | EPOLLET}) != 0)
        return error_from_errno(errno, "cannot watch a BPF ring");
    ring->consumed = map_part(ring_fd, (size_t)getpagesize(), PROT_READ | PROT_WRITE, 0);
    if (ring->consumed)
        ring->produced = map_part(ring_fd, readable_size(ring), PROT_READ, getpagesize());
    return ring->produced ? NULL : error_from_errno(errno, "cannot map a BPF ring");
}

void ring_map_close(struct ring_map *ring)
{
    if (ring->produced)
        munmap(ring->produced, readable_size(ring));
    if (ring->consumed)
        munmap(ring->consumed, (size_t)getpagesize());
    if (ring->size && ring->wakeup_fd >= 0)
        close(ring->wakeup_fd);
    *ring = (struct ring_map){0};
}

bool ring_map_consume(struct ring_map *ring, size_t max_size, ring_visitor visit, void *argument)
{
    epoll_wait(ring->wakeup_fd, &(struct epoll_event){0}, 1, 0);
    const char *records = (const char *)ring->produced + getpagesize();
    const uint64_t start = *ring->consumed;
    for (uint64_t next = start; next != __atomic_load_n(ring->produced, __ATOMIC_ACQUIRE);) {
        if (next - start >= max_size)
            return false;
        const char *header = records + (next & (ring->size - 1));
        uint32_t word = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);
        if (word & BPF_RINGBUF_BUSY_BIT)
            break;
        size_t size = word & ~(uint32_t)BPF_RINGBUF_DISCARD_BIT;
        if (!(word & BPF_RINGBUF_DISCARD_BIT))
            visit(argument, header + BPF_RINGBUF_HDR_SZ, size);
        next += BPF_RINGBUF_HDR_SZ + roundup(size, sizeof(uint64_t));
        __atomic_store_n(ring->consumed, next, __ATOMIC_RELEASE);
    }
    return true;
}
