/* Spends its time inside the C library, for tests that build it with musl, which has no unwind tables.
 * Truth: job > copy > memcpy and job > sort > qsort > compare. main calls job; with "thread", in_thread does, and with
 * "signal", a handler does. */
#include "../workload.h"

static char from[1 << 20], to[sizeof from];
static double end_s;

FRAME static void copy(void)
{
    for (int i = 0; i < 20; i++) {
        void *(*volatile function)(void *, const void *, size_t) = memcpy;
        function(to, from, sizeof to);
    }
    NO_TAIL_CALL();
}

FRAME static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

FRAME static void sort(void)
{
    static int numbers[1000];
    for (int i = 0; i < 1000; i++)
        numbers[i] = i * 7919 % 1009;
    qsort(numbers, 1000, sizeof *numbers, compare);
    NO_TAIL_CALL();
}

FRAME static void job(void)
{
    while (is_before(end_s)) {
        copy();
        sort();
    }
}

FRAME static void *in_thread(void *argument)
{
    job();
    return argument;
}

FRAME static void handler(int number)
{
    (void)number;
    job();
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
    end_s = ready(argc, argv);
    if (has_argument(argc, argv, "thread"))
        pthread_join(start_thread(in_thread, NULL), NULL);
    else if (has_argument(argc, argv, "signal"))
        raise(SIGUSR1);
    else
        job();
    return 0;
}
