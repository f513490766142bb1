/* Runs 1,000 threads.
 * Truth: 996 are blocked in idle_worker, and 4 burn CPU time in busy_worker.
 * Harm: an idle read returns early. Stalls are only reported, because a loaded machine causes them too. */
#include "../workload.h"

#include <stdatomic.h>

enum {
    THREADS = 1000,
    BUSY_THREADS = 4,
    STACK_BYTES = 256 << 10
};

static atomic_bool is_over;
static atomic_long woken;
static int gate[2];

FRAME static void *idle_worker(void *argument)
{
    char byte;
    while (read(gate[0], &byte, 1) != 0)
        woken++;
    return argument;
}

FRAME static void *busy_worker(void *argument)
{
    double *max_stall_s = argument;
    for (double last_s = now_s(); !is_over;) {
        SPIN(100000);
        double time_s = now_s();
        if (time_s - last_s > *max_stall_s)
            *max_stall_s = time_s - last_s;
        last_s = time_s;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    static pthread_t threads[THREADS];
    static double max_stalls_s[THREADS];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    MUST(pipe(gate) == 0);
    /* The busy ones start last, so that they do not slow the starting of the rest. */
    for (int i = 0; i < THREADS; i++) {
        bool is_busy = i >= THREADS - BUSY_THREADS;
        MUST(pthread_create(&threads[i], &attributes, is_busy ? busy_worker : idle_worker, &max_stalls_s[i]) == 0);
    }

    sleep_until(ready(argc, argv));
    is_over = true;
    close(gate[1]);
    double max_stall_s = 0;
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        if (max_stalls_s[i] > max_stall_s)
            max_stall_s = max_stalls_s[i];
    }
    printf("threads=%d woken=%ld max_stall_ms=%.0f\n", THREADS, woken, max_stall_s * 1e3);
    return woken != 0;
}
