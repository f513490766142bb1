/* A ring of threads, two unless an argument says three, in which each holds one lock and wants the next.
 * Truth: "diner N" holds the Nth of g_first, g_second and g_third. "latecomer" waits for g_first, and is in no cycle.
 */
#include "../workload.h"

#include <stdint.h>

pthread_mutex_t g_first = PTHREAD_MUTEX_INITIALIZER, g_second = PTHREAD_MUTEX_INITIALIZER,
                g_third = PTHREAD_MUTEX_INITIALIZER;

static pthread_mutex_t *const ring[] = {&g_first, &g_second, &g_third};
static const char *const names[] = {"diner 1", "diner 2", "diner 3"};
static pthread_barrier_t all_hold_one;
static size_t ring_size;

FRAME static void *dine(void *argument)
{
    size_t seat = (uintptr_t)argument;
    pthread_mutex_lock(ring[seat]);
    pthread_barrier_wait(&all_hold_one);
    pthread_mutex_lock(ring[(seat + 1) % ring_size]);
    return NULL;
}

FRAME static void *come_late(void *argument)
{
    pthread_mutex_lock(&g_first);
    return argument;
}

int main(int argc, char **argv)
{
    ring_size = has_argument(argc, argv, "3") ? 3 : 2;
    pthread_barrier_init(&all_hold_one, NULL, (unsigned)ring_size + 1);
    for (size_t seat = 0; seat < ring_size; seat++)
        pthread_setname_np(start_thread(dine, (void *)seat), names[seat]);
    pthread_barrier_wait(&all_hold_one);
    pthread_setname_np(start_thread(come_late, NULL), "latecomer");
    sleep_until(ready(argc, argv));
    printf("diners=%zu\n", ring_size);
    return 0;
}
