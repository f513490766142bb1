/* Measures the time that a profiler takes from its target: spins on the clock 30 calls deep, and adds up every gap of
 * over 1 us. The machine stalls too, so subtract an unprofiled run and take medians. */
#include "workload.h"

enum {
    DEPTH = 30
};

static double stalled_s;

FRAME static void watch_clock(double end_s)
{
    for (double last_s = now_s(); last_s < end_s && !is_terminated;) {
        double time_s = now_s();
        if (time_s - last_s > 1e-6)
            stalled_s += time_s - last_s;
        last_s = time_s;
    }
}

FRAME static void descend(int depth, double end_s)
{
    volatile char locals[100] = {0};
    if (depth)
        descend(depth - 1, end_s);
    else
        watch_clock(end_s);
    locals[0]++;
}

int main(int argc, char **argv)
{
    descend(DEPTH, ready(argc, argv));
    printf("stalled_us=%.0f\n", stalled_s * 1e6);
    return 0;
}
