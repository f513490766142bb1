/* Calls through code that it has generated, which keeps a frame pointer unless the argument is "frameless".
 * Truth: main > enter > (generated code) > leaf. */
#include "../workload.h"

#include "../machine.h"

#include <sys/mman.h>

typedef void stub(void (*callee)(double), double end_s);

FRAME static void leaf(double end_s)
{
    BURN_UNTIL(end_s);
}

FRAME static void *enter(stub *code, double end_s)
{
    code(leaf, end_s);
    NO_TAIL_CALL();
    return __builtin_frame_address(0); /* This gives it a frame pointer. */
}

int main(int argc, char **argv)
{
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(code != MAP_FAILED);
    if (has_argument(argc, argv, "frameless"))
        PLACE_CODE(code, FRAMELESS_CODE);
    else
        PLACE_CODE(code, CODE_WITH_FRAME);
    enter((stub *)code, ready(argc, argv));
    return 0;
}
