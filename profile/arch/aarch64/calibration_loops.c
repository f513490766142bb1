#include "profile/arch/calibration_loops.h"

/* A loop's speed depends on where it lies in a cache line. */
#define LOOP(body) ".p2align 6\n1:\n" body "subs %[steps], %[steps], 1\nb.ne 1b\n"

/* One step of a linear congruential generator, whose high bits are as good as random. */
#define NEXT_RANDOM "mul %[bits], %[bits], %[factor]\nadd %[bits], %[bits], 1\n"
#define FACTOR UINT64_C(0xd1342543de82ef95)

void arch_run_chain(uint64_t steps)
{
    uint64_t bits = 1;
    __asm__ volatile(LOOP(NEXT_RANDOM "ror %[bits], %[bits], 7\n")
                     : [steps] "+r"(steps), [bits] "+&r"(bits)
                     : [factor] "r"(FACTOR)
                     : "cc");
}

void arch_run_parallel(uint64_t steps)
{
    __asm__ volatile(LOOP(".rept 4\n"
                          "add x9, x9, %[steps]\neor x10, x10, %[steps]\nsub x11, x11, %[steps]\n"
                          "add x12, x12, %[steps]\neor x13, x13, %[steps]\nsub x14, x14, %[steps]\n"
                          ".endr\n")
                     : [steps] "+r"(steps)
                     :
                     : "x9", "x10", "x11", "x12", "x13", "x14", "cc");
}

void arch_run_branches(uint64_t steps)
{
    uint64_t bits = 1, taken = 0;
    __asm__ volatile(LOOP(NEXT_RANDOM "tbnz %[bits], 63, 2f\nadd %[taken], %[taken], 1\n2:\n")
                     : [steps] "+r"(steps), [bits] "+&r"(bits), [taken] "+&r"(taken)
                     : [factor] "r"(FACTOR)
                     : "cc");
}

void arch_touch_pages(void *memory, size_t size, size_t stride)
{
    uint64_t steps = size / stride;
    __asm__ volatile(LOOP("strb wzr, [%[at]]\nadd %[at], %[at], %[stride]\n")
                     : [steps] "+&r"(steps), [at] "+&r"(memory)
                     : [stride] "r"(stride)
                     : "cc", "memory");
}

void arch_read_at_random(const void *memory, size_t size, uint64_t steps)
{
    uint64_t bits = 1;
    __asm__ volatile(LOOP(NEXT_RANDOM "and x9, %[mask], %[bits], lsr 32\nldr x9, [%[memory], x9]\n"
                                      "add %[bits], %[bits], x9\n")
                     : [steps] "+&r"(steps), [bits] "+&r"(bits)
                     : [factor] "r"(FACTOR), [mask] "r"(size - sizeof bits), [memory] "r"(memory)
                     : "x9", "cc", "memory");
}
