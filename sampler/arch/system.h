/* What capturing has to know about the architecture: how the kernel gives a thread's registers.
 *
 * Its constants.h defines:
 * - REGISTER_FIRST_ARGUMENT to REGISTER_SIXTH_ARGUMENT, of a system call;
 * - ARCH_LIBRARY_FOLDER, the subfolder of /lib in which Debian has its libraries;
 * - ARCH_CROSS_CALL_PREFIXES, how the kernel's entry points for an interrupt from another CPU are named;
 * - ARCH_INTERRUPT_PREFIXES and ARCH_THREAD_ENTRY_PREFIXES, the same for all interrupts, and for system calls and page
 *   faults;
 * - ARCH_NAME, and whether perfspy can do these on it: ARCH_TRACES_FUNCTIONS, ARCH_WATCHES_LOCK_WRITES and
 *   ARCH_FOLLOWS_GO_STACKS. */
#pragma once

#include "bpf/shared.h"
#include "sampler_arch/constants.h"
#include "symbolize/arch/registers.h"

#define NOT_IN_SYSTEM_CALL (-1)

/* The kernel's own result for a call that is to start again, unless a signal's handler runs; then it fails with EINTR.
 */
#define ERESTARTNOHAND 514

/* `saved` is the SAVED_REGISTER_COUNT words that the kernel saves on entry. Returns the system call that the thread is
 * in, or NOT_IN_SYSTEM_CALL. */
long arch_import_registers(const void *saved, struct registers *registers);

/* Finds the pthread_t without stopping the thread, where its C library allows; otherwise 0. */
uint64_t arch_find_pthread(pid_t tid);

/* A thread that ptrace has stopped. */
struct stopped_thread {
    struct registers registers;
    uint64_t pthread;
    bool is_in_fault; /* It will run its instruction again, as after a page fault. */
    bool is_in_call;  /* It is on its way out of a system call, which returns `call_result`. */
    long call_result;
    long system_call; /* The call's number; NOT_IN_SYSTEM_CALL also for 32-bit code, whose numbers differ. */
};

bool arch_read_stopped(pid_t tid, struct stopped_thread *thread);

/* Has the system call of a stopped thread, which failed with EINTR, start again unless a signal's handler is to run.
 * False if the call is left to fail. */
bool arch_restart_call(pid_t tid);
