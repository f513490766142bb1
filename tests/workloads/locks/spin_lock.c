/* Two threads take turns at g_spin, a lock that does not record its owner. With the argument "hot" they instead take it
 * millions of times a second, in hammer.
 * Truth: hold_long and hold_short hold it, for the shares that it prints, and rest never does. */
#include "../workload.h"

#include <semaphore.h>
#include <stdatomic.h>

pthread_spinlock_t g_spin;

static atomic_bool is_over;
static sem_t long_turn, short_turn;
static double long_s, short_s;

INLINED void hold(useconds_t length_us, double *total_s)
{
    pthread_spin_lock(&g_spin);
    double start_s = now_s();
    usleep(length_us);
    *total_s += now_s() - start_s;
    pthread_spin_unlock(&g_spin);
    NO_TAIL_CALL();
}

FRAME static void hold_long(void)
{
    hold(15000, &long_s);
}

FRAME static void hold_short(void)
{
    hold(5000, &short_s);
}

FRAME static void rest(sem_t *theirs, sem_t *ours)
{
    usleep(3000);
    sem_post(theirs);
    sem_wait(ours);
    NO_TAIL_CALL();
}

static void *run_long(void *argument)
{
    for (; !is_over; rest(&short_turn, &long_turn))
        hold_long();
    sem_post(&short_turn);
    return argument;
}

static void *run_short(void *argument)
{
    for (sem_wait(&short_turn); !is_over; rest(&long_turn, &short_turn))
        hold_short();
    sem_post(&long_turn);
    return argument;
}

FRAME static void *hammer(void *argument)
{
    while (!is_over) {
        pthread_spin_lock(&g_spin);
        SPIN(20);
        pthread_spin_unlock(&g_spin);
    }
    return argument;
}

int main(int argc, char **argv)
{
    MUST(pthread_spin_init(&g_spin, PTHREAD_PROCESS_PRIVATE) == 0);
    MUST(sem_init(&long_turn, 0, 0) == 0 && sem_init(&short_turn, 0, 0) == 0);
    bool is_hot = has_argument(argc, argv, "hot");
    pthread_t first = start_thread(is_hot ? hammer : run_long, NULL);
    pthread_t second = start_thread(is_hot ? hammer : run_short, NULL);
    sleep_until(ready(argc, argv));
    is_over = true;
    pthread_join(first, NULL);
    pthread_join(second, NULL);
    printf("long_pct=%.1f\n", is_hot ? 0 : 100 * long_s / (long_s + short_s));
    return 0;
}
