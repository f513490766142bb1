/* Burns a millisecond and then execs itself, from a second thread every other time, until SIGTERM.
 * Truth: main > between_execs, and the loader.
 * Harm: an exec fails, or a stray signal kills the process. */
#include "../workload.h"

#include <sys/prctl.h>

FRAME static void between_execs(void)
{
    for (double end_s = now_s() + 0.001; now_s() < end_s;)
        SPIN(10000);
}

static void *begin_again(void *words)
{
    char **argv = words;
    /* Only the main thread was set to die with the test that started it. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    MUST(execv(argv[0], argv) == 0);
    return NULL;
}

int main(int argc, char **argv)
{
    /* A handler would not outlast the exec. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (!count)
        MUST(write(STDOUT_FILENO, "ready\n", 6) == 6);
    between_execs();
    if (sigpending(&signals) == 0 && sigismember(&signals, SIGTERM)) {
        printf("execs=%ld\n", count);
        return 0;
    }
    char next[32], *words[] = {argv[0], "0", next, NULL};
    snprintf(next, sizeof next, "%ld", count + 1);
    if (count % 2)
        pthread_join(start_thread(begin_again, words), NULL);
    begin_again(words);
    return 1;
}
