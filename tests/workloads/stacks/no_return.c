/* Its outer functions end in exit(), so their code has no return that would tell the size of their frames.
 * Truth: main > serve > leaf. */
#include "../workload.h"

FRAME static void leaf(double end_s)
{
    BURN_UNTIL(end_s);
}

FRAME __attribute__((noreturn)) static void serve(double end_s)
{
    volatile char locals[400] = {0};
    leaf(end_s);
    exit(locals[0]);
}

int main(int argc, char **argv)
{
    serve(ready(argc, argv));
}
