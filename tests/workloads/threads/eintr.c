/* One thread blocks in each of seven system calls, for 50 ms at a time. None of them is ever sent a signal.
 * Harm: an EINTR or an early wake-up. Late wake-ups are only counted, because a loaded machine causes them too. */
#include "../workload.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

enum call {
    EPOLL_WAIT,
    SIGTIMEDWAIT,
    SEMTIMEDOP,
    RECV,
    NANOSLEEP,
    POLL,
    READ,
    CALL_COUNT
};
enum {
    WAIT_MS = 50,
    LATE_MS = 50,
    JIFFY_MS = 10
};

struct waiter {
    pthread_t thread;
    enum call call;
    long interrupted;
};

static const char *const call_names[CALL_COUNT] = {"epoll_wait", "sigtimedwait", "semtimedop", "recv",
                                                   "nanosleep",  "poll",         "read"};
static const struct timespec wait_time = {.tv_nsec = WAIT_MS * 1000000L};
static atomic_long calls, early, late;
static atomic_bool is_over;
static int epoll_fd, semaphore, sockets[2], timer_fd;
static sigset_t never_sent;

FRAME static long block_once(enum call call)
{
    char buffer[8];
    switch (call) {
    case EPOLL_WAIT:
        return epoll_wait(epoll_fd, &(struct epoll_event){0}, 1, WAIT_MS);
    case SIGTIMEDWAIT:
        return sigtimedwait(&never_sent, NULL, &wait_time);
    case SEMTIMEDOP:
        return semtimedop(semaphore, &(struct sembuf){.sem_op = -1}, 1, &wait_time);
    case RECV:
        return recv(sockets[0], buffer, 1, 0);
    case NANOSLEEP:
        return nanosleep(&wait_time, NULL);
    case POLL:
        return poll(&(struct pollfd){.fd = sockets[0], .events = POLLIN}, 1, WAIT_MS);
    default:
        timerfd_settime(timer_fd, 0, &(struct itimerspec){.it_value = wait_time}, NULL);
        return read(timer_fd, buffer, sizeof buffer);
    }
}

static void *wait_repeatedly(void *argument)
{
    struct waiter *waiter = argument;
    while (!is_over) {
        double start_s = now_s();
        bool is_interrupted = block_once(waiter->call) < 0 && errno == EINTR;
        double waited_ms = (now_s() - start_s) * 1e3;
        calls++;
        if (is_interrupted)
            waiter->interrupted++;
        else if (waited_ms < WAIT_MS - JIFFY_MS)
            early++;
        else if (waited_ms > WAIT_MS + LATE_MS)
            late++;
    }
    return NULL;
}

static void open_things_to_wait_for(void)
{
    sigemptyset(&never_sent);
    sigaddset(&never_sent, SIGUSR1);
    epoll_fd = epoll_create1(0);
    timer_fd = timerfd_create(CLOCK_MONOTONIC, 0);
    MUST(epoll_fd >= 0 && timer_fd >= 0);
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    struct timeval timeout = {.tv_usec = WAIT_MS * 1000L};
    MUST(setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0);
    semaphore = semget(IPC_PRIVATE, 1, 0600);
    MUST(semaphore >= 0);
}

int main(int argc, char **argv)
{
    open_things_to_wait_for();

    /* The waiters inherit a mask that leaves SIGTERM to the main thread. */
    sigset_t blocked = never_sent;
    sigaddset(&blocked, SIGTERM);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    struct waiter waiters[CALL_COUNT];
    for (enum call call = 0; call < CALL_COUNT; call++) {
        waiters[call] = (struct waiter){.call = call};
        MUST(pthread_create(&waiters[call].thread, NULL, wait_repeatedly, &waiters[call]) == 0);
    }
    pthread_sigmask(SIG_SETMASK, &never_sent, NULL);

    sleep_until(ready(argc, argv));
    is_over = true;
    long interrupted = 0;
    for (enum call call = 0; call < CALL_COUNT; call++) {
        pthread_join(waiters[call].thread, NULL);
        printf("%s=%ld ", call_names[call], waiters[call].interrupted);
        interrupted += waiters[call].interrupted;
    }
    semctl(semaphore, 0, IPC_RMID);
    printf("calls=%ld early=%ld late=%ld\n", calls, early, late);
    return interrupted || early;
}
