/* Has children whose CPU time reaches it late or never. With "ignored", it starts three after SIGUSR1 and never waits
 * for them. With "zombie", one has ended before it is ready, and it waits for that one after SIGUSR1.
 * Truth: each child uses 0.2 s of CPU time in child_work. */
#include "../workload.h"

#include <sys/wait.h>

FRAME static void child_work(void)
{
    while (thread_cpu_s() < 0.2)
        SPIN(100000);
}

static void run_child(void)
{
    pid_t child = fork();
    if (!child) {
        child_work();
        _exit(0);
    }
    waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT);
}

int main(int argc, char **argv)
{
    sigset_t go;
    sigemptyset(&go);
    sigaddset(&go, SIGUSR1);
    sigprocmask(SIG_BLOCK, &go, NULL);
    bool is_ignored = has_argument(argc, argv, "ignored");
    if (is_ignored)
        signal(SIGCHLD, SIG_IGN);
    else
        run_child();
    ready(argc, argv);
    MUST(sigwaitinfo(&go, NULL) == SIGUSR1);
    for (int i = 0; i < 3 && is_ignored; i++)
        run_child();
    wait(NULL);
    /* Its totals must be read while it lives. */
    usleep(200000);
    return 0;
}
