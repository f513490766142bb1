/* Makes a million spans a second, in bursts of a thousand, and times the bursts against as many clock_gettime calls.
 * It begins at once, recorded or not. The costs are means of its own CPU time, page faults included. */
#include "../workload.h"

#include <perfspy.h>

enum {
    BURST_SIZE = 1000
};

FRAME static void make_spans(void)
{
    for (int i = 0; i < BURST_SIZE; i++) {
        PERFSPY_SCOPE("frame");
        NO_TAIL_CALL();
    }
}

FRAME static void read_clocks(void)
{
    for (int i = 0; i < BURST_SIZE; i++)
        clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
}

FRAME static void do_nothing(void)
{
    NO_TAIL_CALL();
}

static double cost_s(void (*work)(void))
{
    double start_s = thread_cpu_s();
    work();
    return thread_cpu_s() - start_s;
}

int main(int argc, char **argv)
{
    double start_s = now_s(), spans_s = 0, clocks_s = 0, timing_s = 0;
    long bursts = (long)(run_length_s(argc, argv) * 1000);
    for (long i = 0; i < bursts; i++) {
        if (now_s() < start_s + (double)i / 1000)
            usleep(1000);
        /* The first call after a sleep costs more. */
        cost_s(do_nothing);
        clocks_s += cost_s(read_clocks);
        timing_s += cost_s(do_nothing);
        spans_s += cost_s(make_spans);
    }
    double count = (double)bursts * BURST_SIZE;
    printf("spans=%.0f per_s=%.0f span_ns=%.2f clock_ns=%.2f\n", count, count / (now_s() - start_s),
           (spans_s - timing_s) / count * 1e9, (clocks_s - timing_s) / count * 1e9);
}
