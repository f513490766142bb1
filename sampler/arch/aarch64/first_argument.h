/* The first argument of a system call that has just returned, and whose result has overwritten it. */
#pragma once

#include <asm/ptrace.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* glibc copies the argument from a register that still has it, in a run of moves that is the only way to the call.
 * False for any other code. */
bool find_copied_argument(pid_t tid, const struct user_pt_regs *user, uint64_t *argument);
