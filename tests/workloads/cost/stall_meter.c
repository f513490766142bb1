/* Measures the time that a profiler takes from its target: spins on the clock 30 calls deep, and adds up every gap of
 * over 1 us. The machine stalls too, so subtract an unprofiled run and take medians. Gaps of under 200 us are also
 * added up apart: an interrupt makes those, and a turn of another thread or virtual machine the longer ones. */
#include "../workload.h"

enum {
    DEPTH = 30
};

static double stalled_s, briefly_stalled_s;

FRAME static void watch_clock(double end_s)
{
    for (double last_s = now_s(); last_s < end_s && !is_terminated;) {
        double time_s = now_s(), gap_s = time_s - last_s;
        if (gap_s > 1e-6) {
            stalled_s += gap_s;
            briefly_stalled_s += gap_s < 200e-6 ? gap_s : 0;
        }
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
    printf("stalled_us=%.0f briefly_stalled_us=%.0f\n", stalled_s * 1e6, briefly_stalled_s * 1e6);
    return 0;
}
