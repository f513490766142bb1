/* What programs/known.c needs of x86-64, having no C library. */
#pragma once

#include <sys/syscall.h>

static inline __attribute__((always_inline)) long system_call(long number, long a, long b, long c, long d, long e)
{
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

/* The program's entry calls run_program() with the first stack pointer. A new thread calls its function with an
 * argument that it finds, like the function, at the top of its stack. Both mark the root of the stack for unwinders. */
long start_clone(long flags, void *stack_top, int *parent_tid, int *child_tid, void *thread_pointer);
__asm__(".text\n"
        ".globl _start\n"
        ".type _start, @function\n"
        "_start: .cfi_startproc; .cfi_undefined rip\n"
        "    mov %rsp, %rdi; call run_program; hlt\n"
        ".cfi_endproc; .size _start, . - _start\n"
        ".type start_clone, @function\n"
        "start_clone: .cfi_startproc\n"
        "    mov %rcx, %r10; mov $56, %eax; syscall\n"
        "    test %rax, %rax; jz start_thread; ret\n"
        ".cfi_endproc; .size start_clone, . - start_clone\n"
        ".type start_thread, @function\n"
        "start_thread: .cfi_startproc; .cfi_undefined rip\n"
        "    mov 8(%rsp), %rdi; call *(%rsp); hlt\n"
        ".cfi_endproc; .size start_thread, . - start_thread\n");

/* A function with a frame pointer that counts its argument down to 0, as a JIT compiler might emit it. */
static const unsigned char countdown_code[] = {
    0x55,             /* push %rbp */
    0x48, 0x89, 0xe5, /* mov %rsp, %rbp */
    0x48, 0xff, 0xcf, /* dec %rdi */
    0x75, 0xfb,       /* jnz back to the dec */
    0x5d,             /* pop %rbp */
    0xc3,             /* ret */
};
