/* Leaks small blocks steadily, amid more that it frees.
 * Truth: `keeps` has all the live heap, kept_bytes of it, and `churns` allocates three times as much. */
#include "../workload.h"

enum {
    BLOCK_SIZE = 200,
    BLOCKS_KEPT = 100
};

static void *volatile sink;

FRAME static void churns(void)
{
    void *blocks[3 * BLOCKS_KEPT];
    for (int i = 0; i < 3 * BLOCKS_KEPT; i++)
        sink = blocks[i] = malloc(BLOCK_SIZE);
    for (int i = 0; i < 3 * BLOCKS_KEPT; i++)
        free(blocks[i]);
}

FRAME static void keeps(void)
{
    for (int i = 0; i < BLOCKS_KEPT; i++)
        sink = malloc(BLOCK_SIZE);
}

int main(int argc, char **argv)
{
    long rounds = 0;
    for (double end_s = ready(argc, argv); is_before(end_s); rounds++) {
        churns();
        keeps();
        usleep(500);
    }
    printf("kept_bytes=%ld\n", rounds * BLOCKS_KEPT * BLOCK_SIZE);
}
