/* switcher SECONDS SWITCHES_PER_S [SPINS] [stuck]: two threads on one CPU pass a turn back and forth through
 * semaphores. Each turn does a fixed amount of work, chosen so that the threads switch that often when nothing slows
 * them: so whatever is added to a switch shows in `turns_per_s`. At a rate of 0 they do no work. SPINS is that amount
 * as an earlier run printed it, so that runs can be compared. With `stuck`, eight more threads wait for a mutex that is
 * never released. */
#include "../workload.h"

#include <sched.h>
#include <semaphore.h>
#include <sys/resource.h>

enum {
    STUCK_THREADS = 8
};

static sem_t ping, pong;
static pthread_mutex_t never_released = PTHREAD_MUTEX_INITIALIZER;
static long spins;

/* A chain of multiplications, whose speed does not depend on where the code lies or what the kernel did last. */
FRAME static void work(void)
{
    unsigned long value = 3;
    for (long i = 0; i < spins; i++) {
        value *= value;
        __asm__ volatile("" : "+r"(value));
    }
}

FRAME static void *answer(void *unused)
{
    for (;;) {
        while (sem_wait(&ping) != 0)
            continue;
        work();
        sem_post(&pong);
    }
    return unused;
}

FRAME static void *get_stuck(void *unused)
{
    pthread_mutex_lock(&never_released);
    return unused;
}

/* Returns how many turns the two threads took. */
FRAME static long play(double end_s)
{
    const long rounds_per_look = 16;
    long turns = 0;
    for (; is_before(end_s); turns += 2 * rounds_per_look) {
        for (int i = 0; i < rounds_per_look; i++) {
            work();
            sem_post(&ping);
            while (sem_wait(&pong) != 0)
                continue;
        }
    }
    return turns;
}

/* In CPU time, which other programs disturb less. */
static double time_turn_s(long trial_spins)
{
    spins = trial_spins;
    double start_s = clock_s(CLOCK_PROCESS_CPUTIME_ID), turns = (double)play(now_s() + 0.1);
    return (clock_s(CLOCK_PROCESS_CPUTIME_ID) - start_s) / turns;
}

static long choose_spins(double switches_per_s)
{
    const long trial_spins = 10000;
    double empty_s = time_turn_s(0), spin_s = (time_turn_s(trial_spins) - empty_s) / trial_spins;
    return 1 / switches_per_s > empty_s ? (long)((1 / switches_per_s - empty_s) / spin_s) : 0;
}

static double count_switches(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)(usage.ru_nvcsw + usage.ru_nivcsw);
}

int main(int argc, char **argv)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    /* As batch threads, neither preempts the other, so that a turn is one switch. */
    MUST(sched_setaffinity(0, sizeof cpus, &cpus) == 0 &&
         sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}) == 0);
    MUST(sem_init(&ping, 0, 0) == 0 && sem_init(&pong, 0, 0) == 0);
    start_thread(answer, NULL);
    pthread_mutex_lock(&never_released);
    for (int i = 0; i < STUCK_THREADS && has_argument(argc, argv, "stuck"); i++)
        start_thread(get_stuck, NULL);
    double switches_per_s = argc > 2 ? atof(argv[2]) : 0;
    spins = argc > 3 && atol(argv[3]) ? atol(argv[3]) : switches_per_s ? choose_spins(switches_per_s) : 0;

    double end_s = ready(argc, argv), start_s = now_s(), earlier_switches = count_switches();
    double turns = (double)play(end_s), elapsed_s = now_s() - start_s;
    printf("turns_per_s=%.0f switches_per_s=%.0f spins=%ld\n", turns / elapsed_s,
           (count_switches() - earlier_switches) / elapsed_s, spins);
}
