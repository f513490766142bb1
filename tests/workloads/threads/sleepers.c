/* Threads that sleep for the whole run, two unless an argument gives their number. Their callers can be unwound only
 * with the frame pointer, which the kernel does not show for a sleeping thread.
 * Truth: half are in sleeper > with_alloca > with_array > in_futex, and half in the same but for in_epoll.
 * Harm: a sleep ends. */
#include "../workload.h"

#include <alloca.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

static atomic_long woken;
static volatile size_t buffer_size = 200;
static int epoll_fd, never_changed;
static sem_t started;

FRAME static void in_futex(void)
{
    syscall(SYS_futex, &never_changed, FUTEX_WAIT_PRIVATE, 0, NULL);
    woken++;
}

FRAME static void in_epoll(void)
{
    epoll_wait(epoll_fd, &(struct epoll_event){0}, 1, -1);
    woken++;
}

FRAME static void with_array(bool uses_epoll)
{
    volatile char buffer[buffer_size];
    buffer[0] = 0;
    sem_post(&started);
    (uses_epoll ? in_epoll : in_futex)();
    buffer[1] = buffer[0];
}

FRAME static void with_alloca(bool uses_epoll)
{
    volatile char *buffer = alloca(buffer_size * 3);
    buffer[0] = 0;
    with_array(uses_epoll);
    buffer[1] = buffer[0];
}

FRAME static void *sleeper(void *number)
{
    with_alloca((uintptr_t)number % 2);
    return NULL;
}

int main(int argc, char **argv)
{
    epoll_fd = epoll_create1(0);
    MUST(epoll_fd >= 0 && sem_init(&started, 0, 0) == 0);
    size_t count = argc > 2 ? strtoul(argv[2], NULL, 10) : 2;
    for (size_t number = 0; number < count; number++) {
        pthread_setname_np(start_thread(sleeper, (void *)number), number % 2 ? "epoll" : "futex");
        sem_wait(&started);
    }
    sleep_until(ready(argc, argv));
    printf("woken=%ld\n", woken);
    return woken != 0;
}
