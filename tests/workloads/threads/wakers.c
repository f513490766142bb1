/* Each thread sleeps over and over in one way, which its name tells, and is always woken in the same way: by a timer,
 * by the thread `sender`, or by the exit of a child or a thread. All share one CPU with `bystander`, which never sleeps
 * and wakes nobody, so interrupts mostly find it running: in its own code, in the kernel, or sending over loopback.
 * The two `stuck` threads are never woken, and nor are the hundred that `crowded` adds. */
#include "../workload.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>

enum {
    NAP_MS = 5,
    FOR_EVER_MS = 1000000
};

enum channel {
    PIPE,
    POLLED_PIPE,
    UNIX,
    LOOPBACK,
    POLLED_LOOPBACK,
    EVENTFD,
    CHANNEL_COUNT
};

static int ends[CHANNEL_COUNT][2], signal_fd, idle_epoll, datagram_fd;
static pthread_t signalled;

static int bind_loopback(int type, struct sockaddr_in *address)
{
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, type, 0);
    MUST(bind(fd, address, sizeof *address) == 0 && getsockname(fd, address, &(socklen_t){sizeof *address}) == 0);
    return fd;
}

static void connect_loopback(int *pair)
{
    struct sockaddr_in address;
    int listener = bind_loopback(SOCK_STREAM, &address);
    pair[1] = socket(AF_INET, SOCK_STREAM, 0);
    MUST(listen(listener, 1) == 0 && connect(pair[1], &address, sizeof address) == 0);
    MUST((pair[0] = accept(listener, NULL, NULL)) >= 0 && close(listener) == 0);
    MUST(setsockopt(pair[1], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0);
}

static void take(int fd)
{
    char bytes[sizeof(struct signalfd_siginfo)];
    MUST(read(fd, bytes, sizeof bytes) > 0 || errno == EINTR);
}

static void poll_and_take(int fd)
{
    if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1) == 1)
        take(fd);
}

static void nap(void)
{
    usleep(NAP_MS * 1000);
}

static void poll_nothing(void)
{
    poll(NULL, 0, NAP_MS);
}

static void time_out(void)
{
    epoll_wait(idle_epoll, &(struct epoll_event){0}, 1, NAP_MS);
}

static void await_alarm(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGALRM);
    sigwaitinfo(&set, NULL);
}

static void poll_signal(void)
{
    poll_and_take(signal_fd);
}

static void await_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        pthread_setname_np(pthread_self(), "leaver");
        usleep(4 * NAP_MS * 1000);
        _exit(0);
    }
    MUST(waitpid(child, NULL, 0) == child);
}

static void *leave(void *unused)
{
    pthread_setname_np(pthread_self(), "leaver");
    usleep(4 * NAP_MS * 1000);
    return unused;
}

static void await_thread(void)
{
    pthread_join(start_thread(leave, NULL), NULL);
}

static void sleep_for_ever(void)
{
    sleep(FOR_EVER_MS / 1000);
}

static void poll_for_ever(void)
{
    poll(&(struct pollfd){.fd = idle_epoll, .events = POLLIN}, 1, FOR_EVER_MS);
}

static void send_all(void)
{
    nap();
    for (int i = 0; i < CHANNEL_COUNT; i++)
        MUST(write(ends[i][1], &(uint64_t){1}, sizeof(uint64_t)) > 0);
    pthread_kill(signalled, SIGUSR1);
}

static void stand_by(void)
{
    SPIN(2000);
    send(datagram_fd, "", 1, MSG_DONTWAIT);
}

static const struct role {
    const char *name;
    void (*step)(void); /* If there is none, it reads its channel. */
    enum channel channel;
    bool polls;
} roles[] = {
    {"polled_signal", .step = poll_signal},
    {"nap", .step = nap},
    {"empty_poll", .step = poll_nothing},
    {"timeout", .step = time_out},
    {"alarm", .step = await_alarm},
    {"child", .step = await_child},
    {"join", .step = await_thread},
    {"stuck_sleep", .step = sleep_for_ever},
    {"stuck_poll", .step = poll_for_ever},
    {"pipe", .channel = PIPE},
    {"polled_pipe", .channel = POLLED_PIPE, .polls = true},
    {"unix", .channel = UNIX},
    {"loopback", .channel = LOOPBACK},
    {"polled_loopback", .channel = POLLED_LOOPBACK, .polls = true},
    {"eventfd", .channel = EVENTFD},
    {"sender", .step = send_all},
    {"bystander", .step = stand_by},
};

static void *play(void *argument)
{
    const struct role *role = argument;
    for (;;) {
        if (role->step)
            role->step();
        else
            (role->polls ? poll_and_take : take)(ends[role->channel][0]);
    }
    return NULL;
}

static void open_channels(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    MUST((signal_fd = signalfd(-1, &set, 0)) >= 0 && (idle_epoll = epoll_create1(0)) >= 0);
    sigaddset(&set, SIGALRM);
    MUST(sigprocmask(SIG_BLOCK, &set, NULL) == 0);
    MUST(pipe(ends[PIPE]) == 0 && pipe(ends[POLLED_PIPE]) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends[UNIX]) == 0);
    connect_loopback(ends[LOOPBACK]);
    connect_loopback(ends[POLLED_LOOPBACK]);
    MUST((ends[EVENTFD][0] = ends[EVENTFD][1] = eventfd(0, 0)) >= 0);
    struct sockaddr_in address;
    datagram_fd = bind_loopback(SOCK_DGRAM, &address);
    MUST(connect(datagram_fd, &address, sizeof address) == 0);
}

int main(int argc, char **argv)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    MUST(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
    open_channels();
    for (size_t i = 0; i < sizeof roles / sizeof *roles; i++) {
        pthread_t thread = start_thread(play, (void *)&roles[i]);
        pthread_setname_np(thread, roles[i].name);
        if (roles[i].step == poll_signal)
            signalled = thread;
    }
    static const struct role extra = {"extra", .step = sleep_for_ever};
    for (int i = 0; i < 100 && has_argument(argc, argv, "crowded"); i++)
        start_thread(play, (void *)&extra);
    const struct timeval interval = {.tv_usec = NAP_MS * 1000};
    MUST(setitimer(ITIMER_REAL, &(struct itimerval){interval, interval}, NULL) == 0);
    sleep_until(ready(argc, argv));
    printf("roles=%zu\n", sizeof roles / sizeof *roles);
}
