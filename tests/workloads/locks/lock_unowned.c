/* Threads that are blocked for good on things whose holder cannot be read.
 * Truth: the thread X is blocked in wait_X. "napper" is in a timed sleep and "poller" in a poll: they wait for no one.
 * The files are in the folder that an argument names. With "semaphore" after that, only that thread is there. */
#include "../workload.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/file.h>
#include <sys/sem.h>
#include <sys/syscall.h>

sem_t g_slots;
pthread_rwlock_t g_table = PTHREAD_RWLOCK_INITIALIZER;
pthread_mutex_t g_orphan = PTHREAD_MUTEX_INITIALIZER;

static pthread_rwlock_t *heap_rwlock;
static int *heap_word, semaphore_set;
static const struct flock whole_file = {.l_type = F_WRLCK};

#define WAITER(name, statement) \
    FRAME static void *wait_##name(void *argument) \
    { \
        pthread_setname_np(pthread_self(), #name); \
        for (;;) \
            statement; \
        return argument; \
    }

static int open_lock_file(const char *name)
{
    int fd = open(name, O_RDWR | O_CREAT, 0600);
    MUST(fd >= 0);
    return fd;
}

WAITER(semaphore, sem_wait(&g_slots))
WAITER(readers, pthread_rwlock_wrlock(&g_table))
WAITER(heap_readers, pthread_rwlock_wrlock(heap_rwlock))
WAITER(flock, flock(open_lock_file("a.lock"), LOCK_EX))
WAITER(fcntl, fcntl(open_lock_file("b.lock"), F_OFD_SETLKW, &whole_file))
WAITER(futex, syscall(SYS_futex, heap_word, FUTEX_WAIT_PRIVATE, 0, NULL))
WAITER(semop, semop(semaphore_set, &(struct sembuf){.sem_op = -1}, 1))
WAITER(orphan, pthread_mutex_lock(&g_orphan))
WAITER(napper, syscall(SYS_nanosleep, &(struct timespec){.tv_sec = 1000}, NULL, 1000))
WAITER(poller, poll(&(struct pollfd){.fd = -1}, 0, 1000000))

static void *abandon(void *argument)
{
    pthread_mutex_lock(&g_orphan);
    return argument;
}

static void block_the_rest(void)
{
    heap_rwlock = malloc(sizeof *heap_rwlock);
    heap_word = calloc(1, sizeof *heap_word);
    MUST(pthread_rwlock_init(heap_rwlock, NULL) == 0 && (semaphore_set = semget(IPC_PRIVATE, 1, 0600)) >= 0);
    pthread_rwlock_rdlock(&g_table);
    pthread_rwlock_rdlock(heap_rwlock);
    MUST(flock(open_lock_file("a.lock"), LOCK_EX) == 0);
    MUST(fcntl(open_lock_file("b.lock"), F_OFD_SETLK, &whole_file) == 0);
    pthread_join(start_thread(abandon, NULL), NULL);
    void *(*const jobs[])(void *) = {wait_readers, wait_heap_readers, wait_flock,  wait_fcntl, wait_futex,
                                     wait_semop,   wait_orphan,       wait_napper, wait_poller};
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        start_thread(jobs[i], NULL);
    printf("rwlock\t%p\nword\t%p\nset\t%d\n", (void *)heap_rwlock, (void *)heap_word, semaphore_set);
}

int main(int argc, char **argv)
{
    MUST(argc > 2 && chdir(argv[2]) == 0 && sem_init(&g_slots, 0, 0) == 0);
    start_thread(wait_semaphore, NULL);
    bool is_alone = has_argument(argc, argv, "semaphore");
    if (!is_alone)
        block_the_rest();
    sleep_until(ready(argc, argv));
    if (!is_alone)
        semctl(semaphore_set, 0, IPC_RMID);
    puts("done=1");
    return 0;
}
