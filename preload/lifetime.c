#include "preload/lifetime.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "preload/mappings.h"
#include "preload/ring.h"
#include "preload/runtime.h"
#include "preload/sampling.h"

enum {
    KNOCK_PATIENCE_NS = 500000000,
    NAP_NS = 1000000,
    MAX_NAPS = 50, /* perfspy reads every 25 ms. */
};

static volatile struct heap_descriptor descriptor = {HEAP_MAGIC, HEAP_WIRE_VERSION, sizeof(struct heap_shared)};
static const char *own_path;

/* glibc's, which pthread_atfork() and the destructors of thread_local variables rest on. */
#define FROM_LIBC __attribute__((weak, visibility("default")))
FROM_LIBC int __register_atfork(void (*before)(void), void (*parent)(void), void (*child)(void), void *); // NOLINT
FROM_LIBC int __cxa_thread_atexit_impl(void (*call)(void *), void *argument, void *address_in_library);   // NOLINT

/* Has perfspy look at us now, and waits until it hangs up. These are raw calls, at which no thread is cancelled. */
static void knock(void)
{
    struct sockaddr_un door = {.sun_family = AF_UNIX};
    size_t length = 0;
    for (char next; length < HEAP_INVITATION_SIZE && (next = descriptor.invitation[length]) && next != '/';)
        door.sun_path[++length] = next;
    int fd = length ? (int)syscall(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : -1;
    if (fd < 0)
        return;
    struct ucred host;
    struct timespec patience = {.tv_nsec = KNOCK_PATIENCE_NS};
    /* Once perfspy has gone, anyone may take its name. */
    if (syscall(SYS_connect, fd, &door, offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0 &&
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &host, &(socklen_t){sizeof host}) == 0 &&
        (host.uid == 0 || host.uid == geteuid()))
        (void)TEMP_FAILURE_RETRY(
            syscall(SYS_ppoll, &(struct pollfd){.fd = fd, .events = POLLIN}, 1, &patience, NULL, 0));
    syscall(SYS_close, fd);
}

static void introduce(void)
{
    int code = errno;
    knock();
    recorder_follow_orders();
    sampling_countdown = 0;
    errno = code;
}

static bool is_recorded(void)
{
    return PEEK(ring.shared.session) && PEEK(ring.shared.status.session) && getpid() == ring.pid;
}

void lifetime_flush(void)
{
    if (!is_recorded() || !ring_used())
        return;
    int code = errno;
    uint64_t head = PEEK(ring.shared.status.head);
    knock();
    /* From another network namespace, the knock is not heard. */
    for (int naps = 0; naps < MAX_NAPS && PEEK(ring.shared.session) && PEEK(ring.shared.tail) < head; naps++)
        syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
    errno = code;
}

bool lifetime_is_reachable(void)
{
    int code = errno;
    bool is_reachable = !own_path || access(own_path, R_OK) == 0;
    errno = code;
    return is_reachable;
}

static void end(void *unused)
{
    (void)unused;
    if (!is_recorded() || PEEK(ring.session.is_flushed))
        return;
    ring.session.is_flushed = true;
    recorder_end();
    lifetime_flush();
}

static void begin_child(void)
{
    if (descriptor.follows_children)
        introduce();
}

static bool reaches_our_malloc(void)
{
    __typeof__(malloc) *volatile allocate = (__typeof__(malloc) *)dlsym(RTLD_DEFAULT, "malloc");
    __typeof__(free) *volatile release = (__typeof__(free) *)dlsym(RTLD_DEFAULT, "free");
    uint64_t countdown_before = sampling_countdown;
    release(allocate(1));
    return sampling_countdown != countdown_before;
}

static __attribute__((constructor)) void start(void)
{
    int code = errno;
    Dl_info own;
    own_path = dladdr((const void *)start, &own) ? own.dli_fname : NULL;
    mappings_start();
    /* However a child is forked, it then has no lock held, and reports nothing of its parent's. */
    if (madvise(&ring, sizeof ring, MADV_WIPEONFORK) == 0 && madvise(&blocks, sizeof blocks, MADV_WIPEONFORK) == 0) {
        descriptor.has_runtime = runtime_start();
        descriptor.has_own_allocator = !reaches_our_malloc();
        const char *invitation = getenv(HEAP_INVITATION_VARIABLE) ?: "";
        for (size_t i = 0; invitation[i] && i + 1 < HEAP_INVITATION_SIZE; i++)
            descriptor.invitation[i] = invitation[i];
        if (__register_atfork)
            __register_atfork(NULL, NULL, begin_child, NULL);
        /* When main() returns, this is called before the destructors of static variables. */
        if (__cxa_thread_atexit_impl && syscall(SYS_gettid) == getpid())
            __cxa_thread_atexit_impl(end, NULL, (void *)&own_path);
        descriptor.shared = (uintptr_t)&ring.shared;
        introduce();
    }
    errno = code;
}

static __attribute__((destructor)) void stop(void)
{
    end(NULL);
}

EXPORTED void exit(int status)
{
    end(NULL);
    NEXT(exit)(status);
    __builtin_unreachable();
}

EXPORTED void _exit(int status)
{
    end(NULL);
    NEXT(_exit)(status);
    __builtin_unreachable();
}

/* AddressSanitizer refuses to start behind a preloaded library, unless it is told this. */
EXPORTED const char *__asan_default_options(void); // NOLINT
const char *__asan_default_options(void)           // NOLINT
{
    return "verify_asan_link_order=0";
}
