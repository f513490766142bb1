/* Threads allocate, resize, map and fork as fast as they can, under a rain of signals whose handler maps memory.
 * Truth: no block is corrupted, no call changes errno, and each child exits with 0. */
#include "../workload.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

enum {
    THREAD_COUNT = 4,
    SLOT_COUNT = 256,
    MAPPING_SIZE = 1 << 20
};

static double end_s;
static atomic_int harm_count;
static unsigned char *_Atomic slots[SLOT_COUNT];

static void on_alarm(int number)
{
    (void)number;
    int code = errno;
    munmap(mmap(NULL, MAPPING_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), MAPPING_SIZE);
    errno = code;
}

/* A raw fork runs no handlers, so its child may use the library but not malloc(). */
static void run_child(bool is_raw)
{
    pid_t child = is_raw ? (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork();
    if (child == 0) {
        on_alarm(0);
        _exit(!is_raw && !malloc(MAPPING_SIZE));
    }
    int status;
    harm_count += TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) != child || status != 0;
}

static void *work(void *argument)
{
    unsigned seed = (unsigned)*(int *)argument;
    for (int turn = 0; is_before(end_s); turn++) {
        int slot = rand_r(&seed) % SLOT_COUNT;
        unsigned char *block = atomic_exchange(&slots[slot], NULL);
        harm_count += block && *block != (unsigned char)slot;
        errno = EDOM;
        block = realloc(block, 1 + (size_t)rand_r(&seed) % 50000);
        MUST(block);
        *block = (unsigned char)slot;
        free(atomic_exchange(&slots[slot], block));
        harm_count += errno != EDOM;
        if (turn % 20000 == 0)
            run_child(turn % 40000);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    MUST(sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL) == 0);
    MUST(setitimer(ITIMER_REAL, &(struct itimerval){{.tv_usec = 500}, {.tv_usec = 500}}, NULL) == 0);
    end_s = ready(argc, argv);
    pthread_t threads[THREAD_COUNT];
    int seeds[THREAD_COUNT];
    for (int i = 0; i < THREAD_COUNT; i++) {
        seeds[i] = i;
        threads[i] = start_thread(work, &seeds[i]);
    }
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], NULL);
    printf("harm_count=%d\n", harm_count);
    return harm_count > 0;
}
