/* Three threads named "crowded" share one CPU, and one named "alone" has another. All four are always runnable.
 * Truth: alone_pct of the CPU time is in run_alone, and the rest in run_crowded. On an idle machine that is half,
 * where counting runnable threads would say a quarter. */
#include "../workload.h"

#include <sched.h>
#include <stdatomic.h>

enum {
    THREADS = 4
};

static atomic_bool is_over;
static double alone_s;

FRAME static void *run_alone(void *argument)
{
    while (!is_over)
        SPIN(100000);
    alone_s = thread_cpu_s();
    return argument;
}

FRAME static void *run_crowded(void *argument)
{
    while (!is_over)
        SPIN(100000);
    return argument;
}

static pthread_t start_pinned(void *(*run)(void *), const char *name, int cpu)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, run, NULL) == 0);
    MUST(pthread_setaffinity_np(thread, sizeof cpus, &cpus) == 0);
    MUST(pthread_setname_np(thread, name) == 0);
    return thread;
}

int main(int argc, char **argv)
{
    cpu_set_t allowed;
    MUST(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    int first_cpu = 0, last_cpu = CPU_SETSIZE - 1;
    while (!CPU_ISSET(first_cpu, &allowed))
        first_cpu++;
    while (!CPU_ISSET(last_cpu, &allowed))
        last_cpu--;

    pthread_t threads[THREADS] = {start_pinned(run_alone, "alone", first_cpu)};
    for (int i = 1; i < THREADS; i++)
        threads[i] = start_pinned(run_crowded, "crowded", last_cpu);
    sleep_until(ready(argc, argv));
    is_over = true;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("alone_pct=%.1f\n", 100 * alone_s / clock_s(CLOCK_PROCESS_CPUTIME_ID));
    return 0;
}
