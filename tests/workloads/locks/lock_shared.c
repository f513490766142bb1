/* A mutex in shared memory, which a child process maps at an address of its own.
 * Truth: the child holds it in hold_slowly for half of the time, and prints each hold; the parent waits in ask.
 * With "deadlock", each process holds one of two such mutexes and waits for the other's. */
#include "../workload.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    SIZE = 4096,
    HOLD_US = 30000
};

struct shared {
    pthread_mutex_t first, second;
    pthread_barrier_t both_hold_one;
};

static struct shared *map_shared(int fd)
{
    struct shared *shared = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    MUST(shared != MAP_FAILED);
    return shared;
}

static void init_shared(struct shared *shared)
{
    pthread_mutexattr_t mutex;
    pthread_barrierattr_t barrier;
    pthread_mutexattr_init(&mutex);
    pthread_barrierattr_init(&barrier);
    pthread_mutexattr_setpshared(&mutex, PTHREAD_PROCESS_SHARED);
    pthread_barrierattr_setpshared(&barrier, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&shared->first, &mutex);
    pthread_mutex_init(&shared->second, &mutex);
    pthread_barrier_init(&shared->both_hold_one, &barrier, 2);
}

FRAME static void hold_slowly(pthread_mutex_t *mutex)
{
    double asked_s = now_s();
    pthread_mutex_lock(mutex);
    double locked_s = now_s();
    usleep(HOLD_US);
    double shortest_ms = (now_s() - locked_s) * 1e3;
    pthread_mutex_unlock(mutex);
    printf("hold hold_slowly %.6f %.3f %.3f\n", locked_s, shortest_ms, (now_s() - asked_s) * 1e3);
}

FRAME static void ask(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
    NO_TAIL_CALL();
}

static void *take_both(void *argument)
{
    struct shared *shared = argument;
    bool is_child = getpid() == gettid();
    pthread_mutex_lock(is_child ? &shared->first : &shared->second);
    pthread_barrier_wait(&shared->both_hold_one);
    pthread_mutex_lock(is_child ? &shared->second : &shared->first);
    return NULL;
}

static int be_child(struct shared *inherited, int fd, bool deadlocks, double end_s)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "child");
    struct shared *shared = map_shared(fd);
    munmap(inherited, SIZE);
    if (deadlocks)
        take_both(shared);
    signal(SIGTERM, on_terminate);
    pthread_barrier_wait(&shared->both_hold_one);
    while (is_before(end_s)) {
        hold_slowly(&shared->first);
        usleep(HOLD_US);
    }
    return 0;
}

int main(int argc, char **argv)
{
    int fd = memfd_create("locks", 0);
    MUST(fd >= 0 && ftruncate(fd, SIZE) == 0);
    struct shared *shared = map_shared(fd);
    init_shared(shared);
    bool deadlocks = has_argument(argc, argv, "deadlock");
    pid_t child = fork();
    MUST(child >= 0);
    if (!child)
        return be_child(shared, fd, deadlocks, now_s() + run_length_s(argc, argv));

    if (deadlocks)
        start_thread(take_both, shared);
    else
        pthread_barrier_wait(&shared->both_hold_one);
    while (deadlocks && !(shared->first.__data.__lock == 2 && shared->second.__data.__lock == 2))
        usleep(1000);
    printf("child\t%d\n", child);
    for (double end_s = ready(argc, argv); is_before(end_s); usleep(2000))
        if (!deadlocks)
            ask(&shared->first);
    kill(child, deadlocks ? SIGKILL : SIGTERM);
    waitpid(child, NULL, 0);
    puts("processes=2");
    return 0;
}
