/* x86-64's part of sampler/arch/system.h and lock_writes.h. */
#pragma once

#define ARCH_NAME "x86-64"
#define ARCH_TRACES_FUNCTIONS 1
#define ARCH_WATCHES_LOCK_WRITES 1
#define ARCH_FOLLOWS_GO_STACKS 1
#define ARCH_LIBRARY_FOLDER "x86_64-linux-gnu"
#define ARCH_CROSS_CALL_PREFIXES "asm_sysvec_call_function"
#define ARCH_INTERRUPT_PREFIXES "sysvec_", "asm_sysvec_", "fred_sysvec_", "common_interrupt", "asm_common_interrupt"
#define ARCH_THREAD_ENTRY_PREFIXES \
    "do_syscall_", "entry_SYS", "do_fast_syscall_", "do_int80_", "do_user_addr_fault", "exc_page_fault"
#define WATCHED_REGISTER_MASK 0xff03ffULL /* perf's ax to flags, and r8 to r15. */

enum {
    WATCHED_REGISTER_COUNT = 18,
    REGISTER_FIRST_ARGUMENT = 5,
    REGISTER_SECOND_ARGUMENT = 4,
    REGISTER_THIRD_ARGUMENT = 1,
    REGISTER_FOURTH_ARGUMENT = 10,
    REGISTER_FIFTH_ARGUMENT = 8,
    REGISTER_SIXTH_ARGUMENT = 9,
};
