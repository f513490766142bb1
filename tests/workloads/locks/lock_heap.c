/* Mutexes on the heap, which have no name, held in a way that an argument chooses:
 *   "brief"  eight threads fight over one, and each holds it for a few instructions
 *   "once"   one after the other is held once for 30 ms in hold_once, with a waiter; each hold is printed
 *   "mixed"  rebuild holds one while it sorts, hashes or does both, and flush while it sleeps or polls */
#include "../workload.h"

#include <poll.h>
#include <semaphore.h>

enum {
    FIGHTER_COUNT = 8,
    HOLD_MS = 30
};

static pthread_mutex_t *volatile mutex;
static sem_t is_held, was_served;

static void renew_mutex(void)
{
    mutex = malloc(sizeof(pthread_mutex_t));
    MUST(pthread_mutex_init(mutex, NULL) == 0);
}

static void *fight(void *argument)
{
    for (long round = 0;; round++) {
        pthread_mutex_lock(mutex);
        pthread_mutex_unlock(mutex);
        SPIN(200);
        if (round % 64 == 0)
            usleep(1);
    }
    return argument;
}

static void *ask(void *argument)
{
    for (;;) {
        sem_wait(&is_held);
        pthread_mutex_lock(mutex);
        pthread_mutex_unlock(mutex);
        sem_post(&was_served);
    }
    return argument;
}

INLINED void lock(void)
{
    pthread_mutex_lock(mutex);
    sem_post(&is_held);
}

INLINED void unlock(void)
{
    pthread_mutex_unlock(mutex);
    sem_wait(&was_served);
    usleep(3000);
}

FRAME static void hold_once(void)
{
    renew_mutex();
    lock();
    double locked_s = now_s();
    usleep(HOLD_MS * 1000);
    printf("hold hold_once %.6f %.3f\n", locked_s, (now_s() - locked_s) * 1e3);
    unlock();
}

#define STEP(name) \
    FRAME static void name(int ms) \
    { \
        for (int i = 0; i < ms; i++) \
            usleep(1000); \
    }

STEP(sort)
STEP(hash)

FRAME static void rebuild(int sorting_ms)
{
    lock();
    sort(sorting_ms);
    hash(HOLD_MS - sorting_ms);
    unlock();
}

FRAME static void flush(bool polls)
{
    lock();
    if (polls)
        poll(NULL, 0, HOLD_MS);
    else
        usleep(HOLD_MS * 1000);
    unlock();
}

int main(int argc, char **argv)
{
    renew_mutex();
    sem_init(&is_held, 0, 0);
    sem_init(&was_served, 0, 0);
    bool is_brief = has_argument(argc, argv, "brief"), is_mixed = has_argument(argc, argv, "mixed");
    for (int i = 0; i < (is_brief ? FIGHTER_COUNT : 1); i++)
        start_thread(is_brief ? fight : ask, NULL);
    double end_s = ready(argc, argv);
    for (int round = 0; is_before(end_s); round++) {
        if (is_brief) {
            usleep(10000);
        } else if (is_mixed) {
            rebuild(round % 3 * HOLD_MS / 2);
            flush(round % 2);
        } else {
            hold_once();
        }
    }
    puts("done=1");
    return 0;
}
