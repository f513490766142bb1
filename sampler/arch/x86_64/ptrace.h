/* What the ptrace backend alone has to know about x86-64. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <sys/user.h>

#include "sampler/arch/system.h"

/* The CPU sets the resume flag where it will run an instruction again: after a fault, or part of a string operation. */
static inline bool arch_stopped_in_fault(const struct user_regs_struct *registers)
{
    const unsigned long long resume_flag = 1 << 16;
    return registers->eflags & resume_flag;
}

static inline bool arch_stopped_in_call(const struct user_regs_struct *registers)
{
    return (long)registers->orig_rax >= 0;
}

/* Whether the stop cut short a system call that would have slept: it ends in EINTR, or one of the kernel's own codes
 * for a restart. A stop that comes late can also find a wait that has just ended by itself. */
static inline bool arch_stopped_in_wait(const struct user_regs_struct *registers)
{
    const long first_restart_code = 512, last_restart_code = 516, code = -(long)registers->rax;
    bool was_cut_short = code == EINTR || (code >= first_restart_code && code <= last_restart_code);
    return arch_stopped_in_call(registers) && (was_cut_short || arch_call_only_waits((long)registers->orig_rax));
}
