/* multitude SECONDS COUNT STARTS keeps COUNT processes, of which STARTS are replaced each second by a fork and an exec.
 * Truth: each runs main > serve > handle for a millisecond a second. */
#include "../workload.h"

#include <sys/prctl.h>
#include <sys/wait.h>

FRAME static void handle(void)
{
    for (double end_s = thread_cpu_s() + 0.001; thread_cpu_s() < end_s;)
        SPIN(20000);
}

FRAME static void serve(void)
{
    for (usleep((unsigned)getpid() * 7919 % 1000 * 1000); true; usleep(999000))
        handle();
}

static pid_t start_worker(const char *program)
{
    pid_t pid = fork();
    MUST(pid >= 0);
    if (pid)
        return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    execl(program, program, "0", "worker", NULL);
    _exit(2);
}

int main(int argc, char **argv)
{
    if (has_argument(argc, argv, "worker"))
        serve();
    MUST(argc == 4);
    int count = atoi(argv[2]), started = 0;
    pid_t *workers = calloc((size_t)count, sizeof *workers);
    MUST(workers != NULL);
    for (int i = 0; i < count; i++)
        workers[i] = start_worker(argv[0]);
    for (double end_s = ready(argc, argv), start_s = now_s(); is_before(end_s); usleep(2000)) {
        for (; started < (now_s() - start_s) * atof(argv[3]); started++) {
            pid_t *worker = &workers[started % count];
            kill(*worker, SIGKILL);
            waitpid(*worker, NULL, 0);
            *worker = start_worker(argv[0]);
        }
    }
    free(workers);
    printf("started=%d\n", started);
    return 0;
}
