/* Which system calls a thread waits in, and what a ptrace stop does to them. All architectures share this. */
#pragma once

#include "sampler/arch/system.h"

/* Whether that call is one that threads wait in. */
bool system_call_blocks(long number);

/* Whether a thread that sleeps in that call can be stopped without a trace. */
bool system_call_restarts_exactly(long number);

struct futex_wait {
    uint64_t address;
    uint32_t expected; /* The value that made the thread wait. */
    int operation;     /* With its flags. */
    bool has_timeout;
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
    int id;          /* A descriptor, or a System V semaphore set. */
    int command;     /* Of flock() or fcntl(). */
    uint64_t detail; /* The address of a `struct flock`, or of the operations on a semaphore set. */
    uint32_t count;  /* Of those operations. */
};

struct blocking_call system_call_blocking(long system_call, const struct registers *registers);

/* Whether the stop cut short a call that would have slept, or came just after the end of one that only waits. */
bool system_call_was_waiting(const struct stopped_thread *thread);

/* Whether the stop may have made the thread's call fail with EINTR. */
bool system_call_needs_restart(const struct stopped_thread *thread);

/* Reads the line in /proc/PID/task/TID/syscall, which has few registers. False if the thread is running. */
bool system_call_parse_sleeper(const char *line, struct registers *registers, long *system_call);
