/* From SIGUSR1 on, threads begin and end at times drawn from the seed, which is the second argument. Each spends the
 * first part of its life in `early` and the rest in `late`, working, sleeping or both by turns.
 * Truth: a line "thread START_S MIDDLE_S END_S" for each, and the CPU time of each part. */
#include "../workload.h"

enum {
    MAX_THREADS = 8
};

struct plan {
    double start_s, middle_s, end_s; /* As drawn, and afterwards as they were. */
    double early_cpu_s, late_cpu_s;
    int work_turns, nap_us;
};

FRAME static void pass_time(const struct plan *plan, double end_s)
{
    while (now_s() < end_s) {
        SPIN(plan->work_turns);
        if (plan->nap_us)
            usleep(plan->nap_us);
    }
}

FRAME static void early(struct plan *plan)
{
    pass_time(plan, plan->middle_s);
    plan->early_cpu_s = thread_cpu_s();
    plan->middle_s = now_s();
}

FRAME static void late(struct plan *plan)
{
    pass_time(plan, plan->end_s);
    plan->late_cpu_s = thread_cpu_s() - plan->early_cpu_s;
    plan->end_s = now_s();
}

static void *live(void *plan)
{
    early(plan);
    late(plan);
    return NULL;
}

int main(int argc, char **argv)
{
    static const struct plan kinds[] = {
        {.work_turns = 100000}, {.nap_us = 20000}, {.work_turns = 2000000, .nap_us = 5000}};
    unsigned short random[3] = {1, (unsigned short)atoi(argv[2]), (unsigned short)atoi(argv[2])};
    sigset_t go;
    sigemptyset(&go);
    sigaddset(&go, SIGUSR1);
    sigprocmask(SIG_BLOCK, &go, NULL);
    ready(argc, argv);
    MUST(sigwaitinfo(&go, NULL) == SIGUSR1);

    struct plan plans[MAX_THREADS];
    pthread_t threads[MAX_THREADS];
    double length_s = run_length_s(argc, argv), early_cpu_s = 0, late_cpu_s = 0;
    int count = 2 + (int)(erand48(random) * (MAX_THREADS - 1));
    for (int i = 0; i < count; i++) {
        usleep((useconds_t)(erand48(random) * length_s / 2 / count * 1e6));
        struct plan *plan = &plans[i];
        *plan = kinds[i ? (int)(erand48(random) * 3) : 0];
        plan->start_s = now_s();
        plan->middle_s = plan->start_s + length_s * (0.1 + 0.3 * erand48(random));
        plan->end_s = plan->middle_s + length_s * (0.1 + 0.3 * erand48(random));
        threads[i] = start_thread(live, plan);
    }
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        printf("thread %.6f %.6f %.6f\n", plans[i].start_s, plans[i].middle_s, plans[i].end_s);
        early_cpu_s += plans[i].early_cpu_s;
        late_cpu_s += plans[i].late_cpu_s;
    }
    printf("early_cpu_s=%.6f late_cpu_s=%.6f\n", early_cpu_s, late_cpu_s);
    return 0;
}
