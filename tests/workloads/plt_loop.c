/* plt_loop SECONDS [TURNS] calls into plt_callee.so, which spins TURNS times. With none, the call itself is the work.
 * Truth: main > call_library > library_step or its PLT stub. */
#include "workload.h"

void library_step(long turns);

FRAME static void call_library(long turns)
{
    for (int i = 0; i < 10000; i++)
        library_step(turns);
}

int main(int argc, char **argv)
{
    long turns = argc > 2 ? atol(argv[2]) : 0, rounds = 0;
    for (double end_s = ready(argc, argv); is_before(end_s); rounds++)
        call_library(turns);
    printf("rounds=%ld\n", rounds);
    return 0;
}
