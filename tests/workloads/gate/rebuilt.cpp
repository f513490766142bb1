/* The same work, built in ways that change its functions' names and shapes. With REBUILT, `encode` is renamed, a new
 * lambda takes the number of the busy one, `mix` is inlined and `pack` no longer is. The argument is the percentage of
 * its usual work that `encode` is to do. */
#include "../workload.h"

#ifdef REBUILT
#define encode encode_block
#define MIX INLINED
#define PACK FRAME
#else
#define MIX FRAME
#define PACK INLINED
#endif

static volatile unsigned long carried = 1;

/* A chain of multiplications takes the same time wherever the compiler puts it. */
#define WORK(steps) \
    do { \
        unsigned long bits = carried; \
        for (long step = 0; step < (steps); step++) \
            bits = (bits * bits + 3) * (bits | 1); \
        carried = bits; \
    } while (0)

enum {
    ROUNDS = 40,
    STEPS = 100000
};

FRAME void encode(long percent)
{
    WORK(STEPS / 100 * percent);
}

MIX void mix()
{
    WORK(STEPS);
}

FRAME void hash()
{
    WORK(STEPS / 4);
    mix();
    NO_TAIL_CALL();
}

PACK void pack()
{
    WORK(STEPS);
}

FRAME void store()
{
    WORK(STEPS / 4);
    pack();
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
#ifdef REBUILT
    auto prepare = []() FRAME { WORK(STEPS / 50); };
    prepare();
#endif
    auto visit = []() FRAME { WORK(STEPS); };
    for (int round = 0; round < ROUNDS; round++) {
        encode(argc > 1 ? strtol(argv[1], nullptr, 10) : 100);
        hash();
        store();
        visit();
    }
    puts("done");
    return 0;
}
