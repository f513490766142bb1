/* Burns CPU time, and then becomes exec_chain2, which is this file built with -DSECOND. The run time is CPU time.
 * Truth: half is in main > before_exec, and half in main > after_exec.
 * Harm: the exec fails, or a stray SIGTRAP kills the process. */
#include "../workload.h"

#include <limits.h>

#ifdef SECOND

FRAME static void after_exec(double end_cpu_s)
{
    while (thread_cpu_s() < end_cpu_s)
        SPIN(1000000);
}

int main(int argc, char **argv)
{
    after_exec(run_length_s(argc, argv));
    puts("exec_ok=1");
    return 0;
}

#else

FRAME static void before_exec(double end_cpu_s)
{
    while (thread_cpu_s() < end_cpu_s)
        SPIN(1000000);
}

int main(int argc, char **argv)
{
    ready(argc, argv);
    before_exec(run_length_s(argc, argv) / 2);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s2", argv[0]);
    execv(path, argv);
    printf("exec_ok=0 errno=%d\n", errno);
    return 1;
}

#endif
