/* One slow holder and two victims take turns at a lock that records no owner. An argument chooses the lock:
 * "semaphore" (g_turns), "readers" (the slow holder reads g_shelf) or "flock" (turns.lock, with the victims in a
 * child). Truth: hold_slowly has it for 40 ms or more at a time, `victim` for next to no time, and `rest` never. With
 * "stuck", the slow holder keeps its fifth turn to the end. */
#include "../workload.h"

#include <fcntl.h>
#include <semaphore.h>
#include <sys/file.h>
#include <sys/prctl.h>

sem_t g_turns;
pthread_rwlock_t g_shelf = PTHREAD_RWLOCK_INITIALIZER;

static bool is_file, has_readers;
static __thread int lock_fd;

static void take(bool is_slow)
{
    if (is_file && !lock_fd)
        MUST((lock_fd = open("turns.lock", O_RDWR | O_CREAT, 0600)) > 0);
    if (has_readers)
        (is_slow ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&g_shelf);
    else
        while (is_file ? flock(lock_fd, LOCK_EX) : sem_wait(&g_turns))
            MUST(errno == EINTR);
}

static void give(void)
{
    MUST((is_file ? flock(lock_fd, LOCK_UN) : has_readers ? pthread_rwlock_unlock(&g_shelf) : sem_post(&g_turns)) == 0);
}

FRAME static void hold_slowly(double end_s)
{
    sleep_until(end_s);
    NO_TAIL_CALL();
}

FRAME static void rest(unsigned microseconds)
{
    usleep(microseconds);
    NO_TAIL_CALL();
}

FRAME static void *victim(void *argument)
{
    pthread_setname_np(pthread_self(), "victim");
    for (;;) {
        take(false);
        give();
        rest(2000);
    }
    return argument;
}

int main(int argc, char **argv)
{
    is_file = has_argument(argc, argv, "flock");
    has_readers = has_argument(argc, argv, "readers");
    MUST(sem_init(&g_turns, 0, 1) == 0);
    bool is_child = is_file && fork() == 0;
    for (int i = 0; i < 2 && is_child == is_file; i++)
        start_thread(victim, NULL);
    while (is_child && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)
        pause();

    double end_s = ready(argc, argv), longest_s = 0;
    for (int turn = 1; is_before(end_s); turn++) {
        take(true);
        double taken_s = now_s();
        hold_slowly(turn == 5 && has_argument(argc, argv, "stuck") ? end_s : taken_s + 0.04);
        give();
        double held_s = now_s() - taken_s;
        longest_s = held_s > longest_s ? held_s : longest_s;
        rest(20000);
    }
    printf("longest_ms=%.3f\n", longest_s * 1e3);
    return 0;
}
