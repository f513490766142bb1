/* Nothing but malloc() and free(), of 16 to 1,024 bytes, with 64 blocks live. It reports its pace. */
#include "../workload.h"

enum {
    LIVE_COUNT = 64,
    BATCH = 100000
};

int main(int argc, char **argv)
{
    static void *volatile blocks[LIVE_COUNT];
    double end_s = ready(argc, argv), start_s = now_s(), pairs = 0;
    for (unsigned size = 1; is_before(end_s);) {
        pairs += BATCH;
        for (int i = 0; i < BATCH; i++) {
            size = size * 1664525 + 1013904223;
            free(blocks[i % LIVE_COUNT]);
            blocks[i % LIVE_COUNT] = malloc(16 + 16 * (size >> 26));
        }
    }
    printf("per_second=%.0f\n", pairs / (now_s() - start_s));
}
