/* Calls functions that end in every way that there is, in rounds. Each call lasts at least 1 ms, and the program then
 * works for 1 ms more. It prints "call FUNCTION BEFORE_NS AFTER_NS" for each, with the times just outside it.
 * With "hot", each round also calls one function 10,000 times. With "fork", a child of its own does the rounds too.
 * With "empty", it does nothing but call empty functions, slowly enough for the budget. */
#include "../workload.h"

#include "../machine.h"

#include <csetjmp>
#include <sys/wait.h>

static jmp_buf escape;

INLINED void burn()
{
    for (double end_s = now_s() + 0.001; now_s() < end_s;)
        continue;
}

INLINED void vanished()
{
    burn();
}

FRAME static void helper()
{
    vanished();
}

static void (*volatile helper_pointer)() = helper;

namespace traced
{

FRAME void plain()
{
    burn();
}

FRAME void recursive(int depth)
{
    if (depth > 1)
        recursive(depth - 1);
    burn();
}

FRAME void tail_direct()
{
    helper();
}

FRAME void tail_indirect()
{
    helper_pointer();
}

FRAME void tail_library()
{
    usleep(1000);
}

FRAME void tail_traced()
{
    plain();
}

FRAME void throwing()
{
    burn();
    throw 1;
}

FRAME int catching()
{
    try {
        throwing();
    } catch (int) {
        burn();
        return 1;
    }
    return 0;
}

FRAME void jumping()
{
    burn();
    longjmp(escape, 1); // NOLINT(cert-err52-cpp)
}

FRAME int switching(int choice)
{
    burn();
    switch (choice) {
    case 0:
        return getpid() + 1;
    case 1:
        return getppid() * 3;
    case 2:
        return (int)getuid() - 5;
    case 3:
        return (int)getgid() ^ 7;
    case 4:
        return (int)geteuid() / 9;
    case 5:
        return (int)getegid() | 11;
    default:
        return 0;
    }
}

FRAME void hot()
{
    NO_TAIL_CALL();
}

FRAME void pushing()
{
    __asm__ volatile("" ::: CALLEE_SAVED_REGISTER);
}

FRAME void stepped()
{
    volatile char bytes[256];
    bytes[0] = 0;
    (void)bytes[0];
}

} // namespace traced

#define TIMED(name, ...) \
    do { \
        double before_s = now_s(); \
        __VA_ARGS__; \
        printf("call traced::" name " %.0f %.0f\n", before_s * 1e9, now_s() * 1e9); \
        burn(); \
    } while (0)

FRAME static void jump_back()
{
    if (!setjmp(escape)) // NOLINT(cert-err52-cpp)
        traced::jumping();
}

FRAME static void run_round(int round)
{
    TIMED("plain", traced::plain());
    TIMED("recursive", traced::recursive(3));
    TIMED("tail_direct", traced::tail_direct());
    TIMED("tail_indirect", traced::tail_indirect());
    TIMED("tail_library", traced::tail_library());
    TIMED("tail_traced", traced::tail_traced());
    TIMED("catching", MUST(traced::catching() == 1));
    TIMED("jumping", jump_back());
    TIMED("switching", traced::switching(round % 6));
    fflush(stdout);
}

FRAME static void call_empty_functions()
{
    for (int i = 0; i < 20; i++) {
        traced::pushing();
        traced::stepped();
    }
    usleep(9000);
}

int main(int argc, char **argv)
{
    double end_s = ready(argc, argv);
    pid_t child = has_argument(argc, argv, "fork") ? fork() : -1;
    int round = 0;
    for (; round < 2 || is_before(end_s); round++) {
        if (has_argument(argc, argv, "empty"))
            call_empty_functions();
        else
            run_round(round);
        for (int left = has_argument(argc, argv, "hot") ? 10000 : 0; left > 0; left--)
            traced::hot();
    }
    if (child > 0)
        waitpid(child, nullptr, 0);
    printf("rounds=%d\n", round);
}
