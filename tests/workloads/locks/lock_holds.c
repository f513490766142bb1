/* The thread "holder" holds g_lock in a way that an argument chooses:
 *   long     in turn hold_asleep for 30 ms, hold_spinning for 20 ms and hold_briefly for 2 ms
 *   bursts   hold_in_burst for 200 microseconds, again and again with no pause
 *   forever  hold_forever, which starts at SIGUSR1
 * With the argument "waiter", the thread "waiter" asks for the lock during each hold or burst.
 * Truth: it prints each hold that may have lasted over 1 ms, as a short one does if its thread loses the CPU. */
#include "../workload.h"

#include <semaphore.h>
#include <stdatomic.h>

enum {
    HOLDS_PER_BURST = 250
};

pthread_mutex_t g_lock = PTHREAD_MUTEX_INITIALIZER;

static atomic_bool is_over;
static bool has_waiter;
static sem_t waiter_may_ask, waiter_was_served;
static sigset_t start_signal;

/* The lock changes hands at some time within each call, so the truth is a range. */
struct timing {
    double asked_s, locked_s;
};

INLINED struct timing lock(void)
{
    struct timing timing = {.asked_s = now_s()};
    pthread_mutex_lock(&g_lock);
    timing.locked_s = now_s();
    return timing;
}

INLINED void unlock(struct timing timing, const char *function)
{
    double shortest_ms = (now_s() - timing.locked_s) * 1e3;
    pthread_mutex_unlock(&g_lock);
    double longest_ms = (now_s() - timing.asked_s) * 1e3;
    if (longest_ms > 1)
        printf("hold %s %.6f %.3f %.3f\n", function, timing.locked_s, shortest_ms, longest_ms);
}

static void call_waiter(void)
{
    if (has_waiter)
        sem_post(&waiter_may_ask);
}

static void rest(void)
{
    if (has_waiter)
        sem_wait(&waiter_was_served);
    usleep(5000);
}

FRAME static void hold_asleep(void)
{
    struct timing timing = lock();
    call_waiter();
    usleep(30000);
    unlock(timing, __func__);
}

INLINED void hold_busily(double seconds, bool calls_waiter, const char *function)
{
    struct timing timing = lock();
    if (calls_waiter)
        call_waiter();
    while (now_s() < timing.locked_s + seconds)
        SPIN(1000);
    unlock(timing, function);
}

FRAME static void hold_spinning(void)
{
    hold_busily(0.020, true, __func__);
}

FRAME static void hold_briefly(void)
{
    hold_busily(0.002, true, __func__);
}

FRAME static void hold_in_burst(bool is_first)
{
    hold_busily(0.0002, is_first, __func__);
}

static void *run_long(void *argument)
{
    while (!is_over) {
        hold_asleep();
        rest();
        hold_spinning();
        rest();
        hold_briefly();
        rest();
    }
    return argument;
}

static void *run_bursts(void *argument)
{
    while (!is_over) {
        for (int i = 0; i < HOLDS_PER_BURST; i++)
            hold_in_burst(i == 0);
        rest();
    }
    return argument;
}

FRAME static void *hold_forever(void *argument)
{
    sigwaitinfo(&start_signal, NULL);
    lock();
    call_waiter();
    puts("holding");
    fflush(stdout);
    while (!is_over)
        usleep(50000);
    return argument;
}

FRAME static void *wait_for_lock(void *argument)
{
    while (sem_wait(&waiter_may_ask) == 0) {
        unlock(lock(), __func__);
        sem_post(&waiter_was_served);
    }
    return argument;
}

int main(int argc, char **argv)
{
    sigemptyset(&start_signal);
    sigaddset(&start_signal, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &start_signal, NULL);
    MUST(sem_init(&waiter_may_ask, 0, 0) == 0 && sem_init(&waiter_was_served, 0, 0) == 0);
    has_waiter = has_argument(argc, argv, "waiter");
    if (has_waiter)
        pthread_setname_np(start_thread(wait_for_lock, NULL), "waiter");

    void *(*job)(void *) = run_long;
    if (has_argument(argc, argv, "bursts"))
        job = run_bursts;
    if (has_argument(argc, argv, "forever"))
        job = hold_forever;
    pthread_t holder = start_thread(job, NULL);
    pthread_setname_np(holder, "holder");

    sleep_until(ready(argc, argv));
    is_over = true;
    if (job != hold_forever)
        pthread_join(holder, NULL);
    printf("has_waiter=%d\n", has_waiter);
    return 0;
}
