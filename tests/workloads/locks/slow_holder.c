/* A slow holder among brief ones, on the kind of lock that the second argument names: semaphore, sysv, mutex, rwlock,
 * flock or fcntl. It builds with musl too. With "heap", the lock has no symbol. With "processes", which a file lock
 * implies, each holder is a process. A file lock is on "turns.lock" in the folder that the third argument names.
 * Truth: "slow" causes nearly all the waiting, asleep in flush; of a rwlock it is a reader. The "brief" ones wait in
 * lookup. The "idle" threads wait on a condition for good, and the main thread for the exit of "slow". */
#include "../workload.h"

#include <fcntl.h>
#include <semaphore.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/wait.h>

enum {
    BRIEF_COUNT = 3,
    IDLE_COUNT = 4
};

enum kind {
    SEMAPHORE,
    SYSV,
    MUTEX,
    RWLOCK,
    FLOCK,
    FCNTL,
    KIND_COUNT
};

sem_t g_semaphore;
pthread_mutex_t g_mutex;
pthread_rwlock_t g_rwlock;

static sem_t *semaphore = &g_semaphore;
static pthread_mutex_t *mutex = &g_mutex;
static pthread_rwlock_t *rwlock = &g_rwlock;
static enum kind kind;
static int id; /* Of the semaphore set or the file. */
static double end_s;

INLINED void set_lock(bool is_taken, bool is_reader)
{
    int result = 0;
    if (kind == SEMAPHORE)
        result = is_taken ? sem_wait(semaphore) : sem_post(semaphore);
    else if (kind == SYSV)
        result = semop(id, &(struct sembuf){.sem_num = 1, .sem_op = is_taken ? -1 : 1}, 1);
    else if (kind == MUTEX)
        result = is_taken ? pthread_mutex_lock(mutex) : pthread_mutex_unlock(mutex);
    else if (kind == RWLOCK && is_taken)
        result = is_reader ? pthread_rwlock_rdlock(rwlock) : pthread_rwlock_wrlock(rwlock);
    else if (kind == RWLOCK)
        result = pthread_rwlock_unlock(rwlock);
    else if (kind == FLOCK)
        result = flock(id, is_taken ? LOCK_EX : LOCK_UN);
    else
        result = fcntl(id, F_SETLKW, &(struct flock){.l_type = is_taken ? F_WRLCK : F_UNLCK, .l_start = 8, .l_len = 4});
    MUST(result == 0 || is_terminated);
}

FRAME static void flush(void)
{
    set_lock(true, true);
    usleep(30000);
    set_lock(false, true);
    NO_TAIL_CALL();
}

FRAME static void lookup(void)
{
    set_lock(true, false);
    SPIN(5000);
    set_lock(false, false);
    NO_TAIL_CALL();
}

static void *take_turns(void *is_slow)
{
    prctl(PR_SET_NAME, is_slow ? "slow" : "brief");
    MUST(kind < FLOCK || (id = open("turns.lock", O_RDWR | O_CREAT, 0600)) >= 0);
    while (is_before(end_s)) {
        is_slow ? flush() : lookup();
        usleep(is_slow ? 10000 : 1000);
    }
    return NULL;
}

static void *idle(void *argument)
{
    static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
    prctl(PR_SET_NAME, "idle");
    pthread_mutex_lock(&queue);
    for (;;)
        pthread_cond_wait(&has_work, &queue);
    return argument;
}

static void run_processes(void)
{
    pid_t children[BRIEF_COUNT + 1];
    for (int i = 0; i <= BRIEF_COUNT; i++) {
        MUST((children[i] = fork()) >= 0);
        if (!children[i]) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            take_turns(i ? NULL : "slow");
            _exit(0);
        }
    }
    printf("slow\t%d\nbrief\t%d\nready\n", children[0], children[1]);
    fflush(stdout);
    sleep_until(end_s);
    for (int i = 0; i <= BRIEF_COUNT; i++) {
        kill(children[i], SIGKILL);
        waitpid(children[i], NULL, 0);
    }
}

static void run_threads(void)
{
    for (int i = 0; i < IDLE_COUNT; i++)
        start_thread(idle, NULL);
    for (int i = 0; i < BRIEF_COUNT; i++)
        start_thread(take_turns, NULL);
    pthread_t slow = start_thread(take_turns, "slow");
    puts("ready");
    fflush(stdout);
    pthread_join(slow, NULL);
}

int main(int argc, char **argv)
{
    static const char *const names[KIND_COUNT] = {"semaphore", "sysv", "mutex", "rwlock", "flock", "fcntl"};
    while (kind < KIND_COUNT && !has_argument(argc, argv, names[kind]))
        kind++;
    MUST(kind < FLOCK || (kind < KIND_COUNT && argc > 3 && chdir(argv[3]) == 0));
    bool has_processes = kind >= FLOCK || has_argument(argc, argv, "processes");
    if (has_processes || has_argument(argc, argv, "heap")) {
        void *memory = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        MUST(memory != MAP_FAILED && (!has_processes || (kind != MUTEX && kind != RWLOCK)));
        semaphore = memory, mutex = memory, rwlock = memory;
        printf("address\t%p\n", memory);
    }
    MUST(kind != SEMAPHORE || sem_init(semaphore, has_processes, 1) == 0);
    MUST(kind != SYSV || ((id = semget(IPC_PRIVATE, 2, 0600)) >= 0 && semctl(id, 1, SETVAL, 1) == 0));
    printf("set\t%d\n", id);
    fflush(stdout);
    signal(SIGTERM, on_terminate);
    end_s = now_s() + run_length_s(argc, argv);
    has_processes ? run_processes() : run_threads();
    is_terminated = 1;
    if (kind == SYSV)
        semctl(id, 0, IPC_RMID);
    puts("done=1");
    return 0;
}
