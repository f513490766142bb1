/* The plainest workload, which tests build with many compilers' and linkers' options.
 * Truth: main > outer > middle (inlined) > leaf, shared between leaf's lines first_line and second_line. */
#include "../workload.h"

static volatile int first_line, second_line;

FRAME static void leaf(double end_s)
{
    do {
        SPIN((first_line = __LINE__, 100000));
        SPIN((second_line = __LINE__, 100000));
    } while (is_before(end_s));
}

INLINED void middle(double end_s)
{
    leaf(end_s);
    NO_TAIL_CALL();
}

FRAME static void outer(double end_s)
{
    middle(end_s);
}

int main(int argc, char **argv)
{
    outer(ready(argc, argv));
    printf("first_line=%d second_line=%d\n", first_line, second_line);
    return 0;
}
