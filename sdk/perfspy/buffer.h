/* Part of perfspy.h: makes the buffer that wire.h describes, and hands out its chunks. All of it is safe in a signal
 * handler, and in the child of a program with threads. */
#ifndef PERFSPY_BUFFER_H
#define PERFSPY_BUFFER_H

#include <sys/socket.h>
#include <sys/un.h>

#include "state.h"

/* A program may close descriptors that it does not know, and reuse their numbers. */
static inline int perfspy_has_descriptor(void)
{
    struct stat file;
    return perfspy_v1_process.header && fstat(perfspy_v1_process.fd, &file) == 0 &&
           file.st_ino == perfspy_v1_process.inode && file.st_size == PERFSPY_WIRE_SIZE;
}

/* Other threads may be writing, so zeros take the buffer's place. */
PERFSPY_COLD void perfspy_drop_buffer(void)
{
    struct perfspy_process *process = &perfspy_v1_process;
    if (process->header)
        (void)mmap(process->header, PERFSPY_WIRE_SIZE, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_FIXED | PERFSPY_MAP_ANONYMOUS_NORESERVE, -1, 0);
    if (perfspy_has_descriptor())
        perfspy_close(process->fd);
    process->fd = -1;
}

PERFSPY_COLD int perfspy_announce(const char *address, int fd)
{
    struct sockaddr_un name;
    size_t length = strlen(address);
    memset(&name, 0, sizeof name);
    name.sun_family = AF_UNIX;
    memcpy(name.sun_path + 1, address, length);

    /* A struct cmsghdr and its descriptor, as the kernel has them. */
    struct {
        size_t size;
        int level, type, fd, padding;
    } control = {sizeof control - sizeof(int), SOL_SOCKET, SCM_RIGHTS, fd, 0};
    struct msghdr message;
    memset(&message, 0, sizeof message);
    message.msg_name = &name;
    message.msg_namelen = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
    message.msg_control = &control;
    message.msg_controllen = sizeof control;

    int sender = (int)PERFSPY_CALL(SYS_socket, AF_UNIX, (int)SOCK_DGRAM | (int)PERFSPY_O_CLOEXEC, 0, 0);
    if (sender < 0)
        return 0;
    long sent = PERFSPY_CALL(SYS_sendmsg, sender, &message, MSG_DONTWAIT | MSG_NOSIGNAL, 0);
    perfspy_close(sender);
    return sent >= 0;
}

/* Returns the buffer's sealed memfd, or -1. */
PERFSPY_COLD int perfspy_make_buffer_file(struct stat *file)
{
    /* Going past the limit would raise SIGXFSZ. */
    int fd = perfspy_limit(PERFSPY_RLIMIT_FSIZE) < PERFSPY_WIRE_SIZE ? -1 : perfspy_make_memfd(PERFSPY_WIRE_NAME);
    if (fd < 0 || (PERFSPY_CALL(SYS_ftruncate, fd, PERFSPY_WIRE_SIZE, 0, 0) == 0 && fstat(fd, file) == 0 &&
                   PERFSPY_CALL(SYS_fcntl, fd, PERFSPY_F_ADD_SEALS, PERFSPY_F_SEAL_SEAL_SHRINK_GROW, 0) == 0))
        return fd;
    perfspy_close(fd);
    return -1;
}

/* `address` is that of a recorder that is waiting, or else empty. Any earlier buffer has been dropped. */
PERFSPY_COLD void perfspy_make_buffer(const char *address)
{
    struct perfspy_process *process = &perfspy_v1_process;
    struct stat file;
    int fd = perfspy_make_buffer_file(&file);
    if (fd < 0)
        return;
    void *memory = mmap(process->header, PERFSPY_WIRE_SIZE, PROT_READ | PROT_WRITE,
                        MAP_SHARED | (process->header ? MAP_FIXED : 0), fd, 0);
    if (memory == MAP_FAILED) {
        perfspy_close(fd);
        perfspy_drop_buffer();
        return;
    }
    PERFSPY_CALL(SYS_madvise, memory, PERFSPY_WIRE_SIZE, PERFSPY_MADV_DONTDUMP, 0);
    struct perfspy_wire_header *header = process->header = (struct perfspy_wire_header *)memory;
    process->fd = fd;
    process->inode = file.st_ino;
    header->owner = (uint64_t)perfspy_pid();

    uint64_t session = *address && strlen(address) < sizeof((struct sockaddr_un *)0)->sun_path ? perfspy_now_ns() : 0;
    if (session) {
        memcpy(header->address, address, strlen(address) + 1);
        header->lease_end_ns = session + PERFSPY_WIRE_LEASE_NS;
        header->session = session;
    }
    PERFSPY_STORE(header->magic, PERFSPY_WIRE_MAGIC);
    if (session && !perfspy_announce(address, fd))
        __atomic_compare_exchange_n(&header->session, &session, 0, 0, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    PERFSPY_STORE(perfspy_v1_session, &header->session);
}

static inline char *perfspy_chunk(size_t index)
{
    return (char *)perfspy_v1_process.header + PERFSPY_WIRE_HEADER_SIZE + index * PERFSPY_WIRE_CHUNK_SIZE;
}

/* Succeeds only if no recorder has the buffer. */
static inline int perfspy_lock_buffer(void)
{
    return perfspy_has_descriptor() && PERFSPY_CALL(SYS_flock, perfspy_v1_process.fd, PERFSPY_LOCK_EX_NB, 0, 0) == 0;
}

static inline void perfspy_unlock_buffer(void)
{
    PERFSPY_CALL(SYS_flock, perfspy_v1_process.fd, PERFSPY_LOCK_UN, 0, 0);
}

/* The lease has run out. If perfspy is dead rather than stopped, nobody will read what has piled up. */
PERFSPY_COLD void perfspy_end_session(uint64_t session)
{
    struct perfspy_wire_header *header = perfspy_v1_process.header;
    if (!__atomic_compare_exchange_n(&header->session, &session, 0, 0, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED) ||
        !perfspy_lock_buffer())
        return;
    for (size_t first = 0, end = 0; first < PERFSPY_WIRE_CHUNK_COUNT; first = ++end) {
        while (end < PERFSPY_WIRE_CHUNK_COUNT && (PERFSPY_LOAD(header->states[end]) & PERFSPY_WIRE_CLOSED))
            end++;
        if (end == first || PERFSPY_CALL(SYS_madvise, perfspy_chunk(first), (end - first) * PERFSPY_WIRE_CHUNK_SIZE,
                                         PERFSPY_MADV_REMOVE, 0) != 0)
            continue;
        for (size_t i = first; i < end; i++)
            PERFSPY_STORE(header->states[i], PERFSPY_WIRE_FREE);
    }
    __atomic_add_fetch(&header->freed_chunks, 1, __ATOMIC_RELEASE);
    perfspy_unlock_buffer();
}

static inline void perfspy_close_chunk(struct perfspy_thread *thread)
{
    if (thread->state)
        __atomic_or_fetch(thread->state, PERFSPY_WIRE_CLOSED, __ATOMIC_RELEASE);
    thread->state = NULL;
    thread->next = thread->end = NULL;
}

/* Takes the lowest free chunk, so that the same few pages are used again and again. */
static inline int perfspy_take_chunk(struct perfspy_thread *thread)
{
    struct perfspy_wire_header *header = perfspy_v1_process.header;
    uint64_t freed = PERFSPY_LOAD(header->freed_chunks);
    if (thread->refused == freed + 1)
        return 0;
    uint64_t taken = PERFSPY_WIRE_OPEN(__atomic_add_fetch(&perfspy_v1_process.last_serial, 1, __ATOMIC_ACQ_REL));
    for (size_t i = 0; i < PERFSPY_WIRE_CHUNK_COUNT; i++) {
        uint64_t state = PERFSPY_LOAD(header->states[i]);
        if (state == PERFSPY_WIRE_FREE &&
            __atomic_compare_exchange_n(&header->states[i], &state, taken, 0, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {
            thread->state = &header->states[i];
            thread->next = perfspy_chunk(i);
            thread->end = thread->next + PERFSPY_WIRE_CHUNK_SIZE;
            return 1;
        }
    }
    thread->refused = freed + 1;
    return 0;
}

static inline int perfspy_is_recording(void)
{
    return PERFSPY_IS_ON() && perfspy_now_ns() <= PERFSPY_LOAD(perfspy_v1_process.header->lease_end_ns);
}

#endif
