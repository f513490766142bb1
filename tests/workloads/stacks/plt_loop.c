/* plt_loop SECONDS [TURNS|stub] calls into plt_callee.so, which spins TURNS times. With none, the call itself is the
 * work. Truth: main > call_library > library_step or its PLT stub. With "stub" it is the stub alone, which jumps to
 * itself: some CPUs never take an interrupt at a jump that is passed only once. */
#include "../workload.h"

#include "../machine.h"

#include <stdint.h>
#include <sys/mman.h>

void library_step(long turns);

static void *volatile *slot; /* Where the stub finds its target. */
static void *target;

FRAME static void call_library(long turns)
{
    for (int i = 0; i < 10000; i++)
        library_step(turns);
}

static void leave_stub(int number)
{
    *slot = target;
    on_terminate(number);
}

static void point_stub_at_itself(unsigned seconds)
{
    char *stub;
    GET_PLT_STUB(library_step, stub);
    char *address = slot_of_plt_stub(stub);
    MUST(mprotect(address - (uintptr_t)address % (uintptr_t)getpagesize(), 1, PROT_READ | PROT_WRITE) == 0);
    slot = (void *)address;
    target = *slot;
    *slot = stub;
    signal(SIGTERM, leave_stub);
    signal(SIGALRM, leave_stub);
    alarm(seconds);
}

int main(int argc, char **argv)
{
    long turns = argc > 2 ? atol(argv[2]) : 0, rounds = 0;
    double end_s = ready(argc, argv);
    if (has_argument(argc, argv, "stub"))
        point_stub_at_itself((unsigned)run_length_s(argc, argv) + 1);
    for (; is_before(end_s); rounds++)
        call_library(turns);
    printf("rounds=%ld\n", rounds);
    return 0;
}
