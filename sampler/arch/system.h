/* What capturing has to know about x86-64: the kernel's order of registers, and its system calls. */
#pragma once

#include <sys/user.h>

#include "bpf/shared.h"
#include "symbolize/arch/registers.h"

#define NOT_IN_SYSTEM_CALL (-1)

/* `saved` is SAVED_REGISTER_COUNT words, such as a user_regs_struct. Returns the system call that the thread
 * was stopped on its way out of, or NOT_IN_SYSTEM_CALL. */
long arch_import_registers(const void *saved, struct registers *registers);

/* The same from the line in /proc/PID/task/TID/syscall, which has few registers. False if the thread is running. */
bool arch_parse_sleeper(const char *line, struct registers *registers, long *system_call);

/* Finds the thread pointer without stopping the thread, where its C library allows; otherwise 0. */
uint64_t arch_find_thread_pointer(pid_t tid);

uint64_t arch_thread_pointer(const struct user_regs_struct *stopped);

/* Whether that call is one that threads wait in. */
bool arch_call_blocks(long number);

/* Whether it does nothing else, unlike read(), which also fills a buffer. */
bool arch_call_only_waits(long number);

/* Whether a thread that sleeps in that call can be stopped without a trace. */
bool arch_call_restarts_exactly(long number);

struct futex_wait {
    uint64_t address;
    uint32_t expected; /* The value that made the thread wait. */
    bool is_private;   /* To the process. */
    bool has_flags;    /* Its operation is not 0, as the second argument of many a call is. */
};

/* A system call in which a thread waits for another to let go of something. */
struct blocking_call {
    enum {
        CALL_OTHER,
        CALL_FUTEX,
        CALL_RESTARTED,    /* After a stop. Its arguments would suit a futex, but it may be a sleep or a poll. */
        CALL_FUTEX_VECTOR, /* The address is that of an array of `struct futex_waitv`. */
        CALL_FLOCK,
        CALL_FCNTL_LOCK,
        CALL_SEMOP,
    } type;
    struct futex_wait futex;
    int id; /* A descriptor, or a System V semaphore set. */
};

struct blocking_call arch_blocking_call(long system_call, const struct registers *registers);

/* If the stop made that call fail with EINTR, arranges for it to start again, and returns true. */
bool arch_restart_call(pid_t tid, const struct user_regs_struct *stopped);
