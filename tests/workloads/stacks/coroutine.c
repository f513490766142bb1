/* Works on a stack of its own, begun in one of three ways: by makecontext(); with "label", by returning to a label in
 * assembly, as Boost.Context does; with "zero", by a return address of 0.
 * Truth: fiber > work, under __start_context, under switch_stack, or under nothing. */
#include "../workload.h"

#include "../machine.h"

#include <ucontext.h>

static _Alignas(16) char stack[64 << 10];
static double end_s;

FRAME static void work(void)
{
    BURN_UNTIL(end_s);
}

FRAME static void fiber(void)
{
    work();
    exit(0);
}

void switch_stack(char *top, void (*function)(void), void (*return_address)(void));
void fiber_end(void);
__asm__(".pushsection .text\n"
        ".type switch_stack, @function\n"
        "switch_stack: " SWITCH_STACK "\n"
        "fiber_end: " TRAP "\n"
        ".size switch_stack, . - switch_stack\n"
        ".popsection");

int main(int argc, char **argv)
{
    end_s = ready(argc, argv);
    if (argc > 2)
        switch_stack(stack + sizeof stack, fiber, has_argument(argc, argv, "label") ? fiber_end : NULL);
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&context, fiber, 0);
    return setcontext(&context);
}
