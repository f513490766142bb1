/* deep SECONDS [DEPTH [FRAME_BYTES [thread|untouched]]] recurses, and then burns CPU time.
 * "thread" does so in a second thread; "untouched" leaves the frames' arrays unwritten, so their pages stay absent.
 * Truth: main (or deep_thread) > recurse x DEPTH > deep_leaf.
 * Harm: the bytes of a frame change. */
#include "../workload.h"

struct plan {
    int argc;
    char **argv;
    int depth, frame_bytes, touched_bytes;
    long corrupt;
};

FRAME static void deep_leaf(const struct plan *plan)
{
    double end_s = ready(plan->argc, plan->argv);
    BURN_UNTIL(end_s);
}

FRAME static void recurse(struct plan *plan, int depth)
{
    const int touched_bytes = plan->touched_bytes;
    volatile unsigned char locals[plan->frame_bytes];
    for (int i = 0; i < touched_bytes; i++)
        locals[i] = (unsigned char)(depth + i);
    if (depth > 1)
        recurse(plan, depth - 1);
    else
        deep_leaf(plan);
    for (int i = 0; i < touched_bytes; i++)
        plan->corrupt += locals[i] != (unsigned char)(depth + i);
}

FRAME static void *deep_thread(void *argument)
{
    struct plan *plan = argument;
    recurse(plan, plan->depth);
    return NULL;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 4 ? argv[4] : "";
    struct plan plan = {
        .argc = argc,
        .argv = argv,
        .depth = argc > 2 ? atoi(argv[2]) : 2000,
        .frame_bytes = argc > 3 ? atoi(argv[3]) : 200,
    };
    plan.touched_bytes = strcmp(mode, "untouched") == 0 ? 1 : plan.frame_bytes;
    if (strcmp(mode, "thread") == 0) {
        pthread_t thread;
        MUST(pthread_create(&thread, NULL, deep_thread, &plan) == 0);
        pthread_join(thread, NULL);
    } else {
        recurse(&plan, plan.depth);
    }
    printf("depth=%d corrupt=%ld\n", plan.depth, plan.corrupt);
    return plan.corrupt != 0;
}
