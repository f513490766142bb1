/* arm64's part of sampler/arch/system.h and lock_writes.h. */
#pragma once

#define ARCH_NAME "arm64"
#define ARCH_TRACES_FUNCTIONS 0
/* A watchpoint's trap makes a store-exclusive fail, so the target could not take a lock while it was watched. */
#define ARCH_WATCHES_LOCK_WRITES 0
#define ARCH_FOLLOWS_GO_STACKS 0
#define ARCH_LIBRARY_FOLDER "aarch64-linux-gnu"
#define ARCH_CROSS_CALL_PREFIXES "el0t_64_irq", "el1h_64_irq"
#define ARCH_INTERRUPT_PREFIXES "gic_handle_irq", "do_interrupt_handler", "el0_interrupt", "el1_interrupt"
#define ARCH_THREAD_ENTRY_PREFIXES \
    "invoke_syscall", "el0_svc", "do_el0_svc", "do_page_fault", "do_mem_abort", "do_notify_resume"
#define WATCHED_REGISTER_MASK (1ULL << 32) /* perf's pc. */

enum {
    WATCHED_REGISTER_COUNT = 1
};

enum {
    REGISTER_FIRST_ARGUMENT,
    REGISTER_SECOND_ARGUMENT,
    REGISTER_THIRD_ARGUMENT,
    REGISTER_FOURTH_ARGUMENT,
    REGISTER_FIFTH_ARGUMENT,
    REGISTER_SIXTH_ARGUMENT,
};
