#include "sampler/sources/sdk/wire_buffer.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"

#define LOAD(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#define STORE(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELEASE)

enum {
    MIN_RECORD_SIZE = sizeof(struct perfspy_wire_record) + sizeof(uint64_t)
};

bool wire_buffer_is_named(int folder_fd, const char *link)
{
    char path[sizeof WIRE_BUFFER_PATH];
    return readlinkat(folder_fd, link, path, sizeof path) == sizeof path - 1 &&
           memcmp(path, WIRE_BUFFER_PATH, sizeof path - 1) == 0;
}

/* Touching a file that has shrunk, or huge pages that have run out, would kill us with SIGBUS. */
static bool is_safe_to_map(int fd, struct stat *file)
{
    struct statfs system;
    int seals = fcntl(fd, F_GET_SEALS);
    return seals >= 0 && (seals & F_SEAL_SHRINK) && fstatfs(fd, &system) == 0 && system.f_type == TMPFS_MAGIC &&
           fstat(fd, file) == 0 && file->st_size >= PERFSPY_WIRE_SIZE;
}

enum wire_refusal wire_buffer_open(int path_fd, struct wire_buffer **buffer)
{
    struct stat file;
    AUTO_FREE char *link = must_format("/proc/self/fd/%d", path_fd);
    if (!wire_buffer_is_named(AT_FDCWD, link) || fstat(path_fd, &file) != 0 || !S_ISREG(file.st_mode))
        return WIRE_UNSUPPORTED;
    AUTO_CLOSE int fd = file_open(O_RDWR | O_NONBLOCK, "%s", link);
    uint64_t magic = 0;
    if (fd >= 0 && pread(fd, &magic, sizeof magic, 0) >= 0 && !magic)
        return WIRE_UNFINISHED;
    if (magic != PERFSPY_WIRE_MAGIC || !is_safe_to_map(fd, &file))
        return WIRE_UNSUPPORTED;
    /* The mapping keeps the description, and so the lock. */
    if (flock(fd, LOCK_EX | LOCK_NB) != 0)
        return WIRE_TAKEN;
    struct perfspy_wire_header *header = mmap(NULL, PERFSPY_WIRE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (header == MAP_FAILED)
        return WIRE_UNSUPPORTED;
    *buffer = must_zalloc(sizeof **buffer);
    (*buffer)->header = header;
    (*buffer)->inode = file.st_ino;
    return WIRE_ACCEPTED;
}

void wire_buffer_close(struct wire_buffer *buffer)
{
    munmap(buffer->header, PERFSPY_WIRE_SIZE);
    free(buffer);
}

bool wire_buffer_has_address(const struct wire_buffer *buffer, const char *address)
{
    return strncmp(buffer->header->address, address, sizeof buffer->header->address) == 0;
}

bool wire_buffer_is_addressed_to(const struct wire_buffer *buffer, const char *address)
{
    return wire_buffer_is_on(buffer) && wire_buffer_has_address(buffer, address);
}

bool wire_buffer_is_on(const struct wire_buffer *buffer)
{
    return LOAD(buffer->header->session) != 0;
}

void wire_buffer_renew(struct wire_buffer *buffer, uint64_t now_ns)
{
    STORE(buffer->header->lease_end_ns, now_ns + PERFSPY_WIRE_LEASE_NS);
}

static void set_text(char *place, size_t size, const char *text)
{
    size_t length = strnlen(text, size - 1);
    memcpy(place, text, length);
    place[length] = '\0';
}

void wire_buffer_switch_on(struct wire_buffer *buffer, const char *address, uint64_t now_ns)
{
    buffer->counted_drops = LOAD(buffer->header->dropped);
    set_text(buffer->header->address, sizeof buffer->header->address, address);
    wire_buffer_renew(buffer, now_ns);
    STORE(buffer->header->session, now_ns);
}

void wire_buffer_switch_off(struct wire_buffer *buffer)
{
    STORE(buffer->header->session, 0);
    buffer->header->address[0] = '\0';
}

int wire_buffer_set_request(struct wire_buffer *buffer, const char *request)
{
    set_text(buffer->header->request, sizeof buffer->header->request, request);
    __atomic_add_fetch(&buffer->header->request_serial, 1, __ATOMIC_RELEASE);
    /* A process that has no handler for these two ignores them. */
    uint64_t number = LOAD(buffer->header->wake_signal);
    return number == SIGURG || number == SIGWINCH ? (int)number : 0;
}

static char *chunk_at(const struct wire_buffer *buffer, size_t index)
{
    return (char *)buffer->header + PERFSPY_WIRE_HEADER_SIZE + index * PERFSPY_WIRE_CHUNK_SIZE;
}

struct taken_chunk {
    uint64_t state; /* Which sorts as its serial does. */
    size_t index;
};

/* A pass can miss a chunk that is taken behind it, and see that thread's next. The second pass sees all that were
 * taken before the newest of the first. */
static size_t list_chunks(const struct wire_buffer *buffer, struct taken_chunk *chunks)
{
    uint64_t newest = 0;
    size_t count = 0;
    for (size_t i = 0; i < PERFSPY_WIRE_CHUNK_COUNT; i++) {
        uint64_t state = LOAD(buffer->header->states[i]);
        newest = MAX(newest, state);
    }
    for (size_t i = 0; newest && i < PERFSPY_WIRE_CHUNK_COUNT; i++) {
        uint64_t state = LOAD(buffer->header->states[i]);
        if (state != PERFSPY_WIRE_FREE && state <= (newest | PERFSPY_WIRE_CLOSED))
            chunks[count++] = (struct taken_chunk){state, i};
    }
    array_sort(chunks, count, sizeof *chunks, array_compare_keys);
    return count;
}

struct record_run {
    uint32_t last, end; /* Where its last record begins and ends. */
    bool is_cut;        /* What follows is neither zeros nor a whole record. */
};

static struct record_run find_records(const char *chunk, uint32_t offset)
{
    struct record_run run = {offset, offset, false};
    while (run.end < PERFSPY_WIRE_CHUNK_SIZE) {
        const uint64_t *words = (const uint64_t *)(chunk + run.end);
        uint64_t head = LOAD(words[0]);
        struct perfspy_wire_record record;
        memcpy(&record, &head, sizeof record);
        if (record.size < MIN_RECORD_SIZE || record.size % 8 || record.size > PERFSPY_WIRE_CHUNK_SIZE - run.end ||
            !LOAD(words[record.size / 8 - 1])) {
            run.is_cut = head != 0;
            break;
        }
        run.last = run.end;
        run.end += record.size;
    }
    return run;
}

/* Returns whether it ends in damage. */
static bool drain_chunk(struct wire_buffer *buffer, struct taken_chunk listed, bool may_be_torn, wire_bytes *bytes)
{
    char *chunk = chunk_at(buffer, listed.index);
    bool is_closed = listed.state & PERFSPY_WIRE_CLOSED;
    __auto_type cursor = &buffer->cursors[listed.index];
    if (TAKE_VALUE(cursor->serial, listed.state >> 1) != listed.state >> 1)
        cursor->offset = 0;
    struct record_run run = find_records(chunk, cursor->offset);
    /* A writer that uses memcpy() may store both ends of a record before its middle. */
    uint64_t place = listed.state * PERFSPY_WIRE_CHUNK_SIZE + run.end;
    if (may_be_torn && !is_closed && TAKE_VALUE(buffer->held_back, place) != place)
        run.end = run.last;
    ARRAY_EXTEND(bytes, chunk + cursor->offset, run.end - cursor->offset);
    cursor->offset = run.end;
    if (!is_closed)
        return false;
    cursor->offset = 0;
    memset(chunk, 0, PERFSPY_WIRE_CHUNK_SIZE);
    STORE(buffer->header->states[listed.index], PERFSPY_WIRE_FREE);
    __atomic_add_fetch(&buffer->header->freed_chunks, 1, __ATOMIC_RELEASE);
    return run.is_cut;
}

uint64_t wire_buffer_drain(struct wire_buffer *buffer, bool is_last, size_t enough, wire_bytes *bytes)
{
    static const struct {
        struct perfspy_wire_record record;
        uint64_t ts_ns;
    } gap = {{PERFSPY_WIRE_GAP, sizeof gap, 0}, 0};
    struct taken_chunk chunks[PERFSPY_WIRE_CHUNK_COUNT];
    size_t count = list_chunks(buffer, chunks);
    uint64_t lost = 0;
    for (size_t i = 0; i < count && bytes->count < enough; i++) {
        if (drain_chunk(buffer, chunks[i], !is_last && i + 1 == count, bytes)) {
            ARRAY_EXTEND(bytes, &gap, sizeof gap);
            lost++;
        }
    }
    uint64_t dropped = LOAD(buffer->header->dropped), counted = TAKE_VALUE(buffer->counted_drops, dropped);
    return lost + (dropped > counted ? MIN(dropped - counted, UINT32_MAX) : 0);
}

static bool change_state(struct wire_buffer *buffer, size_t index, uint64_t from, uint64_t to)
{
    return __atomic_compare_exchange_n(&buffer->header->states[index], &from, to, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_RELAXED);
}

/* A writer may still be looking for a chunk, so each is marked as closed while its pages go. */
void wire_buffer_trim(struct wire_buffer *buffer)
{
    const size_t max_run = PERFSPY_WIRE_CHUNK_COUNT / 8;
    for (size_t first = 0, end; first < PERFSPY_WIRE_CHUNK_COUNT; first = MAX(end, first + 1)) {
        for (end = first; end < MIN(first + max_run, PERFSPY_WIRE_CHUNK_COUNT) &&
                          change_state(buffer, end, PERFSPY_WIRE_FREE, PERFSPY_WIRE_CLOSED);)
            end++;
        if (end > first)
            madvise(chunk_at(buffer, first), (end - first) * PERFSPY_WIRE_CHUNK_SIZE, MADV_REMOVE);
        for (size_t i = first; i < end; i++)
            change_state(buffer, i, PERFSPY_WIRE_CLOSED, PERFSPY_WIRE_FREE);
    }
    __atomic_add_fetch(&buffer->header->freed_chunks, 1, __ATOMIC_RELEASE);
}
