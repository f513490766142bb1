/* Uses the C library as CPython does, for a test to build against any library: thread states in a list and in
 * thread-specific data, and a GIL that is a condition variable. With "late-key", the key is not among the first 32.
 *
 * Truth: the line "model" has the address of the runtime, and the main thread's state and pointer. That state is the
 * last of a long list. The GIL is never let go. The threads "waiter" wait for it, and "impatient" does so
 * 1 ms at a time.
 */
#include "../workload.h"

#include <sys/prctl.h>

#include "gil_model.h"

static struct model_interpreter interpreter;
static struct model_runtime runtime = {&interpreter,
                                       {.condition = PTHREAD_COND_INITIALIZER, .mutex = PTHREAD_MUTEX_INITIALIZER}};
static struct model_thread threads[MODEL_CROWD];
static struct model_frame frame;

static void *wait_for_gil(void *is_impatient)
{
    prctl(PR_SET_NAME, is_impatient ? "impatient" : "waiter");
    pthread_mutex_lock(&runtime.gil.mutex);
    while (!is_terminated) {
        struct timespec end;
        clock_gettime(CLOCK_REALTIME, &end);
        long end_ns = end.tv_nsec + 1000000;
        end = (struct timespec){end.tv_sec + end_ns / 1000000000 + (is_impatient ? 0 : 3600), end_ns % 1000000000};
        pthread_cond_timedwait(&runtime.gil.condition, &runtime.gil.mutex, &end);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    for (int i = 0; i < MODEL_CROWD; i++)
        threads[i] = (struct model_thread){i > 0 ? &threads[i - 1] : NULL, i + 1 < MODEL_CROWD ? &threads[i + 1] : NULL,
                                           &interpreter, &frame, 0};
    interpreter.threads = threads;
    struct model_thread *own = runtime.gil.holder = &threads[MODEL_CROWD - 1];
    own->id = pthread_self();

    pthread_key_t key;
    for (int i = has_argument(argc, argv, "late-key") ? 70 : 2; i > 0; i--)
        MUST(pthread_key_create(&key, NULL) == 0 && pthread_setspecific(key, i > 1 ? (void *)argv : own) == 0);
    for (int i = 0; i < MODEL_WAITER_COUNT; i++)
        start_thread(wait_for_gil, i ? NULL : argv);
    printf("model\t%lu %lu %lu\n", (unsigned long)&runtime, (unsigned long)own, (unsigned long)own->id);
    sleep_until(ready(argc, argv));
    return 0;
}
