/* What programs/known.c needs of arm64, having no C library. */
#pragma once

#include <sys/syscall.h>

#ifndef __clang__
#pragma GCC target("no-outline-atomics")
#endif

static inline __attribute__((always_inline)) long system_call(long number, long a, long b, long c, long d, long e)
{
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = 0;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
}

/* The program's entry calls run_program() with the first stack pointer. A new thread calls its function with an
 * argument that it finds, like the function, at the top of its stack. Both mark the root of the stack for unwinders. */
long start_clone(long flags, void *stack_top, int *parent_tid, int *child_tid, void *thread_pointer);
__asm__(".text\n"
        ".globl _start\n"
        ".type _start, @function\n"
        "_start: .cfi_startproc; .cfi_undefined x30\n"
        "    mov x0, sp; bl run_program; brk 0\n"
        ".cfi_endproc; .size _start, . - _start\n"
        ".type start_clone, @function\n"
        "start_clone: .cfi_startproc\n"
        "    mov x5, x3; add x3, x4, 200; mov x4, x5; mov x8, 220; svc 0\n" /* Past its record, as musl has it. */
        "    cbz x0, start_thread; ret\n"
        ".cfi_endproc; .size start_clone, . - start_clone\n"
        ".type start_thread, @function\n"
        "start_thread: .cfi_startproc; .cfi_undefined x30\n"
        "    ldp x1, x0, [sp]; blr x1; brk 0\n"
        ".cfi_endproc; .size start_thread, . - start_thread\n"
        ".globl __clear_cache\n" /* The kernel does that for a page that has not been run yet. */
        "__clear_cache: ret\n");

/* A function with a frame record that counts its argument down to 0, as a JIT compiler might emit it. */
static const unsigned char countdown_code[] = {
    0xfd, 0x7b, 0xbf, 0xa9, /* stp x29, x30, [sp, #-16]! */
    0xfd, 0x03, 0x00, 0x91, /* mov x29, sp */
    0x00, 0x04, 0x00, 0xf1, /* subs x0, x0, 1 */
    0xe1, 0xff, 0xff, 0x54, /* b.ne back to the subs */
    0xfd, 0x7b, 0xc1, 0xa8, /* ldp x29, x30, [sp], #16 */
    0xc0, 0x03, 0x5f, 0xd6, /* ret */
};
