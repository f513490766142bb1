/* Runs as many threads as the second argument says, all of the kind that the third names.
 * Truth: "busy" threads burn CPU time in spin. "waking" ones sleep in doze, and wake once a second. With "exec" as
 * well, one more thread starts the program anew every 20 ms, which kills the others wherever they are. Harm: a busy
 * thread gets next to none of the work done. The longest wait for an exec is reported. */
#include "../workload.h"

#include <sys/prctl.h>

enum {
    MAX_THREADS = 5000,
    STACK_BYTES = 64 << 10
};

static pthread_barrier_t all_started;
static volatile long rounds[MAX_THREADS];

FRAME static void *spin(void *argument)
{
    pthread_barrier_wait(&all_started);
    for (;; ++*(volatile long *)argument)
        SPIN(100000);
    return NULL;
}

FRAME static void *doze(void *argument)
{
    for (usleep((useconds_t)((volatile long *)argument - rounds) * 200);; ++*(volatile long *)argument)
        sleep(1);
    return NULL;
}

/* The environment carries the figures from one program to the next. */
static double carried(const char *name)
{
    return atof(getenv(name) ?: "0");
}

static void carry(const char *name, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.6f", value);
    setenv(name, text, true);
}

static void *begin_again(void *words)
{
    char **argv = words;
    usleep(20000);
    sigset_t pending;
    if (sigpending(&pending) == 0 && sigismember(&pending, SIGTERM)) {
        printf("execs=%.0f longest_exec_s=%.3f\n", carried("EXECS"), carried("LONGEST_EXEC_S"));
        exit(0);
    }
    carry("EXECS", carried("EXECS") + 1);
    carry("EXEC_S", now_s());
    /* Only the main thread was set to die with the test that started it. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    MUST(execv(argv[0], argv) == 0);
    return NULL;
}

static void exec_for_ever(int argc, char **argv)
{
    if (!carried("EXECS"))
        ready(argc, argv);
    if ((long)carried("EXECS") % 2)
        pthread_join(start_thread(begin_again, argv), NULL);
    begin_again(argv);
}

int main(int argc, char **argv)
{
    bool is_busy = has_argument(argc, argv, "busy"), execs = has_argument(argc, argv, "exec");
    if (carried("EXECS") && now_s() - carried("EXEC_S") > carried("LONGEST_EXEC_S"))
        carry("LONGEST_EXEC_S", now_s() - carried("EXEC_S"));
    /* A handler would not outlast an exec. */
    sigset_t terminate;
    sigemptyset(&terminate);
    sigaddset(&terminate, SIGTERM);
    sigprocmask(SIG_BLOCK, &terminate, NULL);

    int count = atoi(argv[2]);
    MUST(count <= MAX_THREADS);
    pthread_barrier_init(&all_started, NULL, is_busy ? (unsigned)count + 1 : 1);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    for (int i = 0; i < count; i++)
        MUST(pthread_create(&(pthread_t){0}, &attributes, is_busy ? spin : doze, (void *)&rounds[i]) == 0);
    pthread_barrier_wait(&all_started);
    if (execs)
        exec_for_ever(argc, argv);

    sigprocmask(SIG_UNBLOCK, &terminate, NULL);
    sleep_until(ready(argc, argv));
    long total = 0, fewest = rounds[0];
    for (int i = 0; i < count; i++) {
        total += rounds[i];
        fewest = rounds[i] < fewest ? rounds[i] : fewest;
    }
    printf("rounds=%ld fewest_rounds=%ld\n", total, fewest);
    return is_busy && fewest * count * 10 < total;
}
