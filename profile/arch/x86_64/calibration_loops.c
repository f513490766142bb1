#include "profile/arch/calibration_loops.h"

/* A loop's speed depends on where it lies in a cache line. */
#define LOOP(body) ".p2align 6\n1:\n" body "dec %[steps]\njnz 1b\n"

/* One step of a linear congruential generator, whose high bits are as good as random. */
#define NEXT_RANDOM "imul %[factor], %[bits]\ninc %[bits]\n"
#define FACTOR UINT64_C(0xd1342543de82ef95)

void arch_run_chain(uint64_t steps)
{
    uint64_t bits = 1;
    __asm__ volatile(LOOP(NEXT_RANDOM "ror $7, %[bits]\n")
                     : [steps] "+r"(steps), [bits] "+&r"(bits)
                     : [factor] "r"(FACTOR)
                     : "cc");
}

void arch_run_parallel(uint64_t steps)
{
    uint64_t a = 1, b = 2, c = 3, d = 4, e = 5, f = 6;
    __asm__ volatile(LOOP(".rept 4\n"
                          "add %[steps], %[a]\nxor %[steps], %[b]\nsub %[steps], %[c]\n"
                          "add %[steps], %[d]\nxor %[steps], %[e]\nsub %[steps], %[f]\n"
                          ".endr\n")
                     : [steps] "+r"(steps), [a] "+r"(a), [b] "+r"(b), [c] "+r"(c), [d] "+r"(d), [e] "+r"(e), [f] "+r"(f)
                     :
                     : "cc");
}

void arch_run_branches(uint64_t steps)
{
    uint64_t bits = 1, taken = 0;
    __asm__ volatile(LOOP(NEXT_RANDOM "js 2f\ninc %[taken]\n2:\n")
                     : [steps] "+r"(steps), [bits] "+&r"(bits), [taken] "+&r"(taken)
                     : [factor] "r"(FACTOR)
                     : "cc");
}

void arch_touch_pages(void *memory, size_t size, size_t stride)
{
    uint64_t steps = size / stride;
    __asm__ volatile(LOOP("movb $0, (%[at])\nadd %[stride], %[at]\n")
                     : [steps] "+&r"(steps), [at] "+&r"(memory)
                     : [stride] "r"(stride)
                     : "cc", "memory");
}

void arch_read_at_random(const void *memory, size_t size, uint64_t steps)
{
    uint64_t bits = 1, offset = 0;
    __asm__ volatile(LOOP(NEXT_RANDOM "mov %[bits], %[offset]\nshr $32, %[offset]\nand %[mask], %[offset]\n"
                                      "add (%[memory],%[offset]), %[bits]\n")
                     : [steps] "+&r"(steps), [bits] "+&r"(bits), [offset] "+&r"(offset)
                     : [factor] "r"(FACTOR), [mask] "r"(size - sizeof bits), [memory] "r"(memory)
                     : "cc", "memory");
}
