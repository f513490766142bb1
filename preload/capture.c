#include "preload/capture.h"

#include <pthread.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bpf/shared.h"
#include "preload/arch/registers.h"
#include "preload/ring.h"
#include "preload/runtime.h"

enum {
    MAX_ITEMS = 8192,
    MAX_STACK_SIZE = 256 << 10,
};

/* Not on the stack, which may be a coroutine's, and small. */
static struct {
    struct heap_sample_record record;
    uint8_t rest[MAX_ITEMS * sizeof(struct runtime_item) + MAX_STACK_SIZE];
} scratch;

size_t capture_read(const struct iovec *to, const struct iovec *from, size_t count)
{
    long size = syscall(SYS_process_vm_readv, scratch.record.inner_tid, to, count, from, count, 0);
    return size < 0 ? 0 : (size_t)size;
}

size_t capture_read_range(void *buffer, uint64_t address, size_t size)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return capture_read(&(struct iovec){buffer, size}, &(struct iovec){(void *)address, size}, 1);
}

struct heap_sample_record *capture_thread(uint64_t now_ns)
{
    struct heap_sample_record *record = &scratch.record;
    *record = (struct heap_sample_record){.header = {HEAP_RECORD_SAMPLE, .ts_ns = now_ns},
                                          .inner_tid = (uint32_t)syscall(SYS_gettid),
                                          .pthread = pthread_self()};
    record->known_registers = arch_read_registers(record->registers);
    prctl(PR_GET_NAME, record->name);
    runtime_read_frames(record, (struct runtime_item *)scratch.rest, MAX_ITEMS);
    size_t size = record->item_count * sizeof(struct runtime_item);

    uint64_t stack_pointer = record->registers[REGISTER_SP];
    /* After a fork, the main thread may be on the stack of another. */
    record->stack_top = stack_top_of(stack_pointer, ring.shared.orders.stack_start, 0, true)
                            ?: stack_top_of(stack_pointer, 0, record->pthread, false);
    uint64_t wanted = stack_copy_end(stack_pointer, record->stack_top) - stack_pointer;
    if (!record->runtime.has_frames || ring.shared.orders.wants_native)
        size += capture_read_range(scratch.rest + size, stack_pointer, MIN(wanted, MAX_STACK_SIZE));
    record->header.size = (uint32_t)(sizeof *record + size);
    return record;
}
