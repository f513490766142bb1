#include "sampler/arch/system_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/syscall.h>

/* The kernel's own results for a call that is to start again. */
enum {
    FIRST_RESTART_CODE = 512,
    LAST_RESTART_CODE = 516,
};

static bool is_wait_that_fails_when_stopped(long number)
{
    switch (number) {
#ifdef SYS_epoll_wait /* Newer architectures lack the older forms of some calls. */
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_rt_sigtimedwait:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_io_getevents:
        return true;
    default:
        return false;
    }
}

/* These give EINTR after a mere stop, and have had no effect when they do. close(), for one, has. */
static bool fails_when_stopped(long number)
{
    switch (number) {
    case SYS_io_uring_enter:
    /* The rest, on a socket with a timeout. */
    case SYS_read:
    case SYS_readv:
    case SYS_preadv2:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_write:
    case SYS_writev:
    case SYS_pwritev2:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_splice:
        return true;
    default:
        return is_wait_that_fails_when_stopped(number);
    }
}

bool system_call_restarts_exactly(long number)
{
    switch (number) {
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
#ifdef SYS_poll
    case SYS_poll:
    case SYS_select:
    case SYS_pause:
#endif
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_restart_syscall:
    case SYS_rt_sigsuspend:
        return true;
    default:
        return false;
    }
}

bool system_call_blocks(long number)
{
    return system_call_restarts_exactly(number) || fails_when_stopped(number);
}

static bool only_waits(long number)
{
    return system_call_restarts_exactly(number) || is_wait_that_fails_when_stopped(number);
}

static bool is_futex_wait(int operation)
{
    int command = operation & FUTEX_CMD_MASK;
    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI ||
           command == FUTEX_LOCK_PI2 || command == FUTEX_WAIT_REQUEUE_PI;
}

struct blocking_call system_call_blocking(long system_call, const struct registers *registers)
{
    uint64_t first = registers->values[REGISTER_FIRST_ARGUMENT];
    int second = (int)registers->values[REGISTER_SECOND_ARGUMENT];
    uint64_t third = registers->values[REGISTER_THIRD_ARGUMENT];
    struct blocking_call call = {
        .futex = {first, (uint32_t)third, second, registers->values[REGISTER_FOURTH_ARGUMENT] != 0},
        .id = (int)first,
        .command = second,
        .detail = system_call == SYS_fcntl ? third : registers->values[REGISTER_SECOND_ARGUMENT],
        .count = (uint32_t)third,
    };
    if (!(registers->known & REGISTER_BIT(REGISTER_FIRST_ARGUMENT)))
        return call;
    if ((system_call == SYS_futex || system_call == SYS_restart_syscall) && is_futex_wait(second))
        call.type = system_call == SYS_futex ? CALL_FUTEX : CALL_RESTARTED;
    else if (system_call == SYS_futex_waitv)
        call.type = CALL_FUTEX_VECTOR;
    else if (system_call == SYS_flock && (second == LOCK_SH || second == LOCK_EX))
        call.type = CALL_FLOCK;
    else if (system_call == SYS_fcntl && (second == F_SETLKW || second == F_OFD_SETLKW))
        call.type = CALL_FCNTL_LOCK;
    else if (system_call == SYS_semop || system_call == SYS_semtimedop)
        call.type = CALL_SEMOP;
    return call;
}

bool system_call_was_waiting(const struct stopped_thread *thread)
{
    long code = -thread->call_result;
    bool was_cut_short = code == EINTR || (code >= FIRST_RESTART_CODE && code <= LAST_RESTART_CODE);
    return thread->is_in_call && (was_cut_short || only_waits(thread->system_call));
}

bool system_call_needs_restart(const struct stopped_thread *thread)
{
    return thread->call_result == -EINTR && fails_when_stopped(thread->system_call);
}

/* NUMBER, six arguments unless that is -1, then the stack pointer and the program counter. */
bool system_call_parse_sleeper(const char *line, struct registers *registers, long *system_call)
{
    static const uint8_t order[] = {REGISTER_FIRST_ARGUMENT,
                                    REGISTER_SECOND_ARGUMENT,
                                    REGISTER_THIRD_ARGUMENT,
                                    REGISTER_FOURTH_ARGUMENT,
                                    REGISTER_FIFTH_ARGUMENT,
                                    REGISTER_SIXTH_ARGUMENT,
                                    REGISTER_SP,
                                    REGISTER_PC};
    char *next;
    *system_call = strtol(line, &next, 10);
    if (next == line)
        return false;
    *registers = (struct registers){0};
    for (size_t i = *system_call < 0 ? sizeof order - 2 : 0; i < sizeof order; i++) {
        registers->values[order[i]] = strtoull(next, &next, 16);
        registers->known |= REGISTER_BIT(order[i]);
    }
    return true;
}
