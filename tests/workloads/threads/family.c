/* A parent with one child from the start, and a second from when it is sent SIGUSR1.
 * Truth: the three burn CPU time in parent_work, elder_work and younger_work.
 * Harm: a child fails. */
#include "../workload.h"

#include <sys/prctl.h>
#include <sys/wait.h>

static volatile sig_atomic_t wants_younger;

static void on_request(int number)
{
    (void)number;
    wants_younger = 1;
}

FRAME static void parent_work(void)
{
    SPIN(100000);
}

FRAME static void elder_work(double end_s)
{
    BURN_UNTIL(end_s);
}

FRAME static void younger_work(double end_s)
{
    BURN_UNTIL(end_s);
}

static pid_t start_child(void (*work)(double), double end_s)
{
    pid_t child = fork();
    MUST(child >= 0);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        work(end_s);
        _exit(0);
    }
    return child;
}

static bool stop_child(pid_t child)
{
    int status;
    return kill(child, SIGTERM) == 0 && waitpid(child, &status, 0) == child && status == 0;
}

int main(int argc, char **argv)
{
    signal(SIGUSR1, on_request);
    signal(SIGTERM, on_terminate);
    pid_t elder = start_child(elder_work, now_s() + run_length_s(argc, argv)), younger = 0;
    for (double end_s = ready(argc, argv); is_before(end_s); parent_work()) {
        if (wants_younger && !younger)
            younger = start_child(younger_work, end_s);
    }
    int failed = !stop_child(elder) + (younger && !stop_child(younger));
    printf("elder=%d younger=%d failed=%d\n", elder, younger, failed);
    return failed != 0;
}
