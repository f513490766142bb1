/* Burns CPU time in a signal handler on an alternate stack.
 * Truth: main > outer > inner > raise > ... > the signal frame > handler > handler_burn.
 * Harm: a raised signal is not handled, or is handled off the alternate stack. */
#include "../workload.h"

static volatile sig_atomic_t handled, off_stack;
static char alternate_stack[1 << 18];

FRAME static void handler_burn(double end_s)
{
    BURN_UNTIL(end_s);
}

FRAME static void handler(int number)
{
    (void)number;
    stack_t current;
    sigaltstack(NULL, &current);
    off_stack += !(current.ss_flags & SS_ONSTACK);
    handler_burn(now_s() + 0.02);
    handled++;
}

FRAME static void inner(void)
{
    raise(SIGUSR1);
    NO_TAIL_CALL();
}

FRAME static void outer(void)
{
    inner();
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    MUST(sigaltstack(&(stack_t){.ss_sp = alternate_stack, .ss_size = sizeof alternate_stack}, NULL) == 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    int raised = 0;
    for (double end_s = ready(argc, argv); is_before(end_s); raised++)
        outer();
    printf("raised=%d handled=%d off_stack=%d\n", raised, handled, off_stack);
    return raised != handled || off_stack;
}
