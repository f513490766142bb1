/* Creates and joins short-lived threads, and forks short-lived children.
 * Truth: short_thread_pct is the share of this process's CPU time that is spent in short_thread.
 * Harm: a failed create or join, or a child that stops or returns the wrong status. */
#include "../workload.h"

#include <stdatomic.h>
#include <sys/wait.h>

enum {
    BATCH = 8,
    CHILD_STATUS = 42
};

static atomic_long short_thread_ns;

FRAME static void *short_thread(void *argument)
{
    double start_s = thread_cpu_s();
    SPIN(1000000);
    short_thread_ns += (long)((thread_cpu_s() - start_s) * 1e9);
    return argument;
}

FRAME static void short_child(void)
{
    SPIN(200000);
}

static int count_bad_threads(void)
{
    pthread_t batch[BATCH];
    int started = 0;
    while (started < BATCH && pthread_create(&batch[started], NULL, short_thread, batch) == 0)
        started++;
    int bad = BATCH - started;
    for (int i = 0; i < started; i++) {
        void *result;
        bad += pthread_join(batch[i], &result) != 0 || result != batch;
    }
    return bad;
}

static bool is_child_bad(void)
{
    pid_t child = fork();
    MUST(child >= 0);
    if (child == 0) {
        short_child();
        _exit(CHILD_STATUS);
    }
    int status = 0;
    waitpid(child, &status, WUNTRACED);
    if (WIFSTOPPED(status)) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    return !WIFEXITED(status) || WEXITSTATUS(status) != CHILD_STATUS;
}

int main(int argc, char **argv)
{
    long rounds = 0, bad_threads = 0, bad_children = 0;
    for (double end_s = ready(argc, argv); is_before(end_s); rounds++) {
        bad_threads += count_bad_threads();
        bad_children += is_child_bad();
    }
    printf("threads=%ld forks=%ld short_thread_pct=%.1f bad_threads=%ld bad_children=%ld\n", rounds * BATCH, rounds,
           (double)short_thread_ns / 1e7 / clock_s(CLOCK_PROCESS_CPUTIME_ID), bad_threads, bad_children);
    return bad_threads || bad_children;
}
