/* A thread in each state that the scheduler has.
 * Truth: two in `contend` share one CPU, so that at most one of them runs. `doze` sleeps. `await_child` is in an
 * uninterruptible sleep, as if for a disk. `alternate` is in `work` and in `nap` for the shares that it prints. */
#include "../workload.h"

#include <sched.h>
#include <semaphore.h>
#include <sys/prctl.h>

static sem_t started;
static cpu_set_t one_cpu;
static double work_s, nap_s;

FRAME static void *contend(void *argument)
{
    MUST(sched_setaffinity(0, sizeof one_cpu, &one_cpu) == 0);
    sem_post(&started);
    while (!is_terminated)
        SPIN(100000);
    return argument;
}

FRAME static void *doze(void *argument)
{
    sem_post(&started);
    pause();
    return argument;
}

static int outlast_parent(void *argument)
{
    (void)argument;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sem_post(&started);
    return pause();
}

FRAME static void *await_child(void *argument)
{
    static char stack[64 << 10] __attribute__((aligned(16)));
    MUST(clone(outlast_parent, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL) > 0);
    return argument;
}

FRAME static void work(void)
{
    double start_s = now_s();
    while (now_s() < start_s + 0.002)
        SPIN(1000);
    work_s += now_s() - start_s;
}

FRAME static void nap(void)
{
    double start_s = now_s();
    usleep(5000);
    nap_s += now_s() - start_s;
}

FRAME static void *alternate(void *argument)
{
    sem_post(&started);
    while (!is_terminated) {
        work();
        nap();
    }
    return argument;
}

static pthread_t settle(void *(*job)(void *), const char *name)
{
    pthread_t thread = start_thread(job, NULL);
    pthread_setname_np(thread, name);
    sem_wait(&started);
    return thread;
}

int main(int argc, char **argv)
{
    MUST(sem_init(&started, 0, 0) == 0);
    CPU_SET((size_t)sched_getcpu(), &one_cpu);
    settle(doze, "doze");
    settle(await_child, "await_child");
    settle(contend, "contend");
    settle(contend, "contend");
    pthread_t alternating = settle(alternate, "alternate");
    sleep_until(ready(argc, argv));
    is_terminated = 1;
    pthread_join(alternating, NULL);
    printf("nap_pct=%.1f\n", 100 * nap_s / (work_s + nap_s));
    return 0;
}
