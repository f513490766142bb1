/* Burns CPU time in the vDSO.
 * Truth: main > clock_loop > clock_gettime > the vDSO.
 * Harm: the monotonic clock runs backwards. */
#include "../workload.h"

static long calls, backwards;

FRAME static void clock_loop(double end_s)
{
    for (double last_s = 0; last_s < end_s && !is_terminated; calls++) {
        double time_s = now_s();
        backwards += time_s < last_s;
        last_s = time_s;
    }
}

int main(int argc, char **argv)
{
    clock_loop(ready(argc, argv));
    printf("calls=%ld backwards=%ld\n", calls, backwards);
    return backwards != 0;
}
