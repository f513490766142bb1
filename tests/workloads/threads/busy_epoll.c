/* An event loop that works and waits by turns so quickly that a thread seen running is often asleep a moment later.
 * Harm: epoll_wait fails with EINTR. */
#include "../workload.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>

FRAME static void handle_event(void)
{
    for (double end_s = now_s() + 50e-6; now_s() < end_s;)
        SPIN(100);
}

int main(int argc, char **argv)
{
    int epoll_fd = epoll_create1(0), timer_fd = timerfd_create(CLOCK_MONOTONIC, 0);
    struct epoll_event event = {.events = EPOLLIN};
    MUST(epoll_ctl(epoll_fd, EPOLL_CTL_ADD, timer_fd, &event) == 0);

    long waits = 0, interrupted = 0;
    for (double end_s = ready(argc, argv); is_before(end_s); waits++) {
        timerfd_settime(timer_fd, 0, &(struct itimerspec){.it_value.tv_nsec = 50000}, NULL);
        interrupted += epoll_wait(epoll_fd, &event, 1, 1000) < 0 && errno == EINTR && !is_terminated;
        handle_event();
    }
    printf("waits=%ld eintr=%ld\n", waits, interrupted);
    return interrupted != 0;
}
