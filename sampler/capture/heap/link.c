#include "sampler/capture/heap/link.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "sampler/target/maps.h"

#define SHARED(link, member) ((link)->descriptor.shared + offsetof(struct heap_shared, member))
#define DESCRIBED(link, member) ((link)->descriptor_address + offsetof(struct heap_descriptor, member))

static bool get(const struct heap_link *link, uint64_t address, void *buffer, size_t size)
{
    return !size || pread(link->memory_fd, buffer, size, (off_t)address) == (ssize_t)size;
}

/* If this fails the program has gone, which the next read shows. */
static void put(const struct heap_link *link, uint64_t address, const void *bytes, size_t size)
{
    (void)!pwrite(link->memory_fd, bytes, size, (off_t)address);
}

static bool find_descriptor_in(struct heap_link *link, const struct maps_entry *entry)
{
    static const char magic[sizeof link->descriptor.magic] = HEAP_MAGIC;
    const size_t max_size = 128 << 10;
    size_t size = MIN(entry->end - entry->start, max_size);
    AUTO_FREE char *bytes = must_alloc(size);
    const char *found = get(link, entry->start, bytes, size) ? memmem(bytes, size, magic, sizeof magic) : NULL;
    link->descriptor_address = found ? entry->start + (uint64_t)(found - bytes) : 0;
    return found && get(link, link->descriptor_address, &link->descriptor, sizeof link->descriptor);
}

static struct error *refuse(int code, const char *message)
{
    struct error *error = error_new("%s", message);
    error->code = code;
    return error;
}

/* The memory is opened before the mappings are read. After an exec in between, nothing can be read or written. */
static struct error *find_library(struct heap_link *link, pid_t tid)
{
    link->memory_fd = file_open(O_RDWR, "/proc/%d/mem", tid);
    if (link->memory_fd < 0)
        return error_from_errno(errno, "cannot open its memory");
    CLEANUP(maps_deinit) struct maps maps = {0};
    if (!maps_read(tid, &maps) ||
        !ARRAY_ANY(entry, &maps.entries,
                   entry->is_writable && !entry->is_shared && strstr(entry->path, "/" HEAP_LIBRARY_NAME) &&
                       find_descriptor_in(link, entry)))
        return refuse(ENOENT, "it has not loaded perfspy's heap library");
    if (link->descriptor.version != HEAP_WIRE_VERSION || link->descriptor.shared_size != sizeof(struct heap_shared))
        return refuse(EPROTO, "its heap library is from another version of perfspy");
    if (!link->descriptor.shared)
        return refuse(EAGAIN, "its heap library has not started, which takes Linux 4.14");
    if (flock(link->memory_fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return refuse(EBUSY, "another perfspy is recording its heap");
    return NULL;
}

struct error *heap_link_open(struct heap_link *link, pid_t tid)
{
    *link = (struct heap_link){0};
    struct error *error = find_library(link, tid);
    if (error)
        heap_link_close(link);
    return error;
}

uint64_t heap_link_session(const struct heap_link *link)
{
    uint64_t session;
    return get(link, SHARED(link, session), &session, sizeof session) ? session : 0;
}

static void invite(const struct heap_link *link, const char *invitation, uint32_t follows_children)
{
    char padded[HEAP_INVITATION_SIZE] = {0};
    memcpy(padded, invitation, strnlen(invitation, sizeof padded - 1));
    put(link, DESCRIBED(link, invitation), padded, sizeof padded);
    put(link, DESCRIBED(link, follows_children), &follows_children, sizeof follows_children);
}

void heap_link_begin(struct heap_link *link, uint64_t session, const char *invitation, bool follows_children)
{
    link->session = session;
    invite(link, invitation, follows_children);
    put(link, SHARED(link, tail), &link->tail, sizeof link->tail);
    put(link, SHARED(link, session), &session, sizeof session);
}

void heap_link_order(const struct heap_link *link, const struct heap_orders *orders)
{
    put(link, SHARED(link, orders), orders, sizeof *orders);
}

void heap_link_describe_runtime(const struct heap_link *link, const struct runtime_instance *instance)
{
    struct runtime_settings settings = {0};
    instance->binary->runtime->describe_for_bpf(instance, &settings);
    put(link, SHARED(link, runtime) + sizeof settings.id, (const char *)&settings + sizeof settings.id,
        sizeof settings - sizeof settings.id);
    put(link, SHARED(link, runtime), &settings.id, sizeof settings.id);
}

bool heap_link_drain(struct heap_link *link, heap_bytes *records, uint64_t *lost_bytes)
{
    struct heap_status status;
    records->count = 0;
    if (!get(link, SHARED(link, status), &status, sizeof status))
        return false;
    uint64_t size = status.head - link->tail;
    if (status.session != link->session || size > HEAP_RING_SIZE)
        return true;
    *lost_bytes += status.lost_bytes - MIN(status.lost_bytes, link->lost_bytes);
    link->lost_bytes = status.lost_bytes;
    if (!size)
        return true;
    ARRAY_RESERVE(records, size);
    size_t offset = link->tail % HEAP_RING_SIZE, first = MIN(size, HEAP_RING_SIZE - offset);
    if (!get(link, SHARED(link, ring) + offset, records->items, first) ||
        !get(link, SHARED(link, ring), records->items + first, size - first))
        return false;
    records->count = size;
    link->tail = status.head;
    return true;
}

void heap_link_release(const struct heap_link *link)
{
    put(link, SHARED(link, tail), &link->tail, sizeof link->tail);
}

void heap_link_close(struct heap_link *link)
{
    if (link->memory_fd < 0)
        return;
    if (TAKE_VALUE(link->session, 0)) {
        put(link, SHARED(link, session), &link->session, sizeof link->session);
        invite(link, "", false);
    }
    close(TAKE_FD(link->memory_fd));
}
