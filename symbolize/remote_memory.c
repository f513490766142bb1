#include "symbolize/remote_memory.h"

#include <sys/uio.h>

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
