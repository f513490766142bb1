/* Works in step with the clock, as a frame loop does: of every 10 ms, 2 go to short_phase and 8 to long_phase.
 * A sampler with a fixed 100 Hz timer sees only one of them.
 * Truth: short_phase_pct, which is 20 unless other processes take the CPU away. */
#include "../workload.h"

FRAME static void short_phase(double end_s)
{
    while (now_s() < end_s)
        SPIN(500);
}

FRAME static void long_phase(double end_s)
{
    while (now_s() < end_s)
        SPIN(500);
}

int main(int argc, char **argv)
{
    double end_s = ready(argc, argv), first_frame_s = now_s(), short_phase_s = 0;
    for (long frame = 0; is_before(end_s); frame++) {
        double frame_s = first_frame_s + (double)frame * 0.010, start_cpu_s = thread_cpu_s();
        short_phase(frame_s + 0.002);
        short_phase_s += thread_cpu_s() - start_cpu_s;
        long_phase(frame_s + 0.010);
    }
    printf("short_phase_pct=%.1f\n", 100 * short_phase_s / thread_cpu_s());
    return 0;
}
