#include "symbolize/remote_memory.h"

#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>

enum {
    SPANS_PER_CALL = 256
};

size_t remote_read_some(pid_t tid, uint64_t runtime_address, void *buffer, size_t size)
{
    struct iovec local = {buffer, size};
    struct iovec remote = {(void *)runtime_address, size}; // NOLINT(performance-no-int-to-ptr)
    ssize_t count = process_vm_readv(tid, &local, 1, &remote, 1, 0);
    return count > 0 ? (size_t)count : 0;
}

bool remote_read(pid_t tid, uint64_t runtime_address, void *buffer, size_t size)
{
    return remote_read_some(tid, runtime_address, buffer, size) == size;
}

void remote_read_spans(pid_t tid, const struct remote_span *spans, size_t count, void *buffer)
{
    char *place = buffer;
    for (size_t done = 0; done < count;) {
        struct iovec local = {place, 0}, remote[SPANS_PER_CALL];
        size_t batch = MIN(count - done, SPANS_PER_CALL), end = done + batch;
        for (size_t i = 0; i < batch; i++) {
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            remote[i] = (struct iovec){(void *)spans[done + i].runtime_address, spans[done + i].size};
            local.iov_len += remote[i].iov_len;
        }
        ssize_t result = process_vm_readv(tid, &local, 1, remote, batch, 0);
        size_t left = result > 0 ? (size_t)result : 0;
        for (; done < end && left >= spans[done].size; done++) {
            left -= spans[done].size;
            place += spans[done].size;
        }
        /* The kernel stops at the first page that it cannot read. */
        if (done < end) {
            memset(place + left, 0, spans[done].size - left);
            place += spans[done++].size;
        }
    }
}
