/* One thread locks and unlocks g_lock as fast as it can, which is the worst case for anything that traps on a lock.
 * Truth: nobody ever waits, and it prints its throughput. */
#include "../workload.h"

enum {
    BATCH = 10000
};

pthread_mutex_t g_lock = PTHREAD_MUTEX_INITIALIZER;

FRAME static void lock_and_unlock(void)
{
    for (int i = 0; i < BATCH; i++) {
        pthread_mutex_lock(&g_lock);
        pthread_mutex_unlock(&g_lock);
    }
}

static void *idle(void *argument)
{
    pause();
    return argument;
}

int main(int argc, char **argv)
{
    /* glibc leaves out the atomic instructions in a process with one thread. */
    start_thread(idle, NULL);
    double end_s = ready(argc, argv), start_s = now_s();
    long pairs = 0;
    for (; is_before(end_s); pairs += BATCH)
        lock_and_unlock();
    printf("pairs_per_s=%.0f\n", (double)pairs / (now_s() - start_s));
    return 0;
}
