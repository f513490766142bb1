/* What the workloads need in machine code. */
#pragma once

#include <stdint.h>
#include <string.h>

/* The generated code calls its first argument. SWITCH_STACK goes on at its second, on the stack that its first points
 * to, as if it had been called from its third. */
#ifdef __aarch64__
/* stp x29, x30, [sp, #-16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #16; ret */
#define CODE_WITH_FRAME "\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\x00\x00\x3f\xd6\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6"
/* str x30, [sp, #-16]!; blr x0; ldr x30, [sp], #16; ret */
#define FRAMELESS_CODE "\xfe\x0f\x1f\xf8\x00\x00\x3f\xd6\xfe\x07\x41\xf8\xc0\x03\x5f\xd6"
#define SWITCH_STACK "mov sp, x0; mov x30, x2; mov x16, x1; br x16"
#define TRAP "brk 0"
#define CALLEE_SAVED_REGISTER "x19"
#define GET_PLT_STUB(function, stub) \
    do { \
        const int32_t *call; \
        __asm__("b 2f; 1: bl " #function "; 2: adr %0, 1b" : "=r"(call)); \
        (stub) = (char *)call + ((int32_t)((uint32_t)*call << 6) >> 4); \
    } while (0)

/* adrp x16, PAGE; ldr x17, [x16, OFFSET] */
static inline char *slot_of_plt_stub(char *stub)
{
    const uint32_t *code = (const uint32_t *)stub;
    long pages = (long)((int32_t)(code[0] << 8) >> 13) * 4 + (code[0] >> 29 & 3);
    return stub - (uintptr_t)stub % 4096 + pages * 4096 + (code[1] >> 10 & 0xfff) * sizeof(void *);
}
#else
#define CODE_WITH_FRAME "\x55\x48\x89\xe5\xff\xd7\x5d\xc3" /* push; mov %rsp,%rbp; call *%rdi; pop; ret */
#define FRAMELESS_CODE "\x6a\x01\xff\xd7\x58\xc3"          /* push $1; call *%rdi; pop; ret */
#define SWITCH_STACK "mov %rdi, %rsp; push %rdx; jmp *%rsi"
#define TRAP "hlt"
#define CALLEE_SAVED_REGISTER "rbx"
#define GET_PLT_STUB(function, stub) __asm__("lea " #function "@PLT(%%rip), %0" : "=r"(stub))

/* jmp *OFFSET(%rip) */
static inline char *slot_of_plt_stub(char *stub)
{
    while (memcmp(stub, "\xff\x25", 2) != 0)
        stub++;
    int32_t offset;
    memcpy(&offset, stub + 2, sizeof offset);
    return stub + 2 + sizeof offset + offset;
}
#endif

#define PLACE_CODE(memory, code) \
    (memcpy(memory, code, sizeof(code)), __builtin___clear_cache(memory, (memory) + sizeof(code)))
