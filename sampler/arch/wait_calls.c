#include "sampler/arch/wait_calls.h"

#include <sys/syscall.h>

/* No pointer is lower than this, and no clock's id, futex operation or likely count of descriptors is higher. */
#define MIN_POINTER 0x10000

/* The call that was interrupted is one of poll, a sleep and a futex wait, and the registers still have its arguments.
 */
static struct call_wait restarted_wait(uint64_t first, uint64_t second)
{
    bool has_pointer = first >= MIN_POINTER && first <= INT64_MAX;
    bool is_sleep = !has_pointer || second == 0 || second >= MIN_POINTER;
    return (struct call_wait){is_sleep ? WAIT_TIMER : WAIT_EVENT, -1, .may_be_futex = has_pointer};
}

static enum wait_kind kind_of_call(long system_call, uint64_t first, uint64_t second)
{
    switch (system_call) {
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
        return WAIT_TIMER;
#ifdef SYS_poll /* Newer architectures lack the older forms of some calls. */
    case SYS_poll:
#endif
    case SYS_ppoll:
        return (unsigned)second ? WAIT_EVENT : WAIT_TIMER;
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6:
        return (int)first ? WAIT_EVENT : WAIT_TIMER;
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_io_getevents:
    case SYS_io_pgetevents:
    case SYS_io_uring_enter:
    case SYS_mq_timedreceive:
    case SYS_msgrcv:
        return WAIT_EVENT;
#ifdef SYS_pause
    case SYS_pause:
#endif
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return WAIT_SIGNAL;
    case SYS_wait4:
    case SYS_waitid:
        return WAIT_CHILD_EXIT;
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_sync_file_range:
    case SYS_msync:
    case SYS_syncfs:
    case SYS_sync:
        return WAIT_DISK;
    default:
        return WAIT_NONE;
    }
}

/* With no descriptors and no timeout, a poll can end only by a signal. */
static bool has_no_timeout(long system_call, const struct registers *registers)
{
    uint64_t third = registers->values[REGISTER_THIRD_ARGUMENT];
#ifdef SYS_poll
    if (system_call == SYS_poll)
        return (int)third < 0;
    if (system_call == SYS_select)
        return !registers->values[REGISTER_FIFTH_ARGUMENT];
#endif
    return (system_call == SYS_ppoll && !third) ||
           (system_call == SYS_pselect6 && !registers->values[REGISTER_FIFTH_ARGUMENT]);
}

struct call_wait call_wait_of(long system_call, const struct registers *registers)
{
    uint64_t first = registers->values[REGISTER_FIRST_ARGUMENT], second = registers->values[REGISTER_SECOND_ARGUMENT];
    if (!(registers->known & REGISTER_BIT(REGISTER_FIRST_ARGUMENT)))
        first = UINT64_MAX;
    switch (system_call) {
    case SYS_restart_syscall:
        return restarted_wait(first, second);
    case SYS_read:
    case SYS_readv:
    case SYS_preadv2:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
        return (struct call_wait){.fd = (int)first};
    case SYS_write:
    case SYS_writev:
    case SYS_pwritev2:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_vmsplice:
        return (struct call_wait){.fd = (int)first, .is_output = true};
    default: {
        enum wait_kind kind = kind_of_call(system_call, first, second);
        return (struct call_wait){kind == WAIT_TIMER && has_no_timeout(system_call, registers) ? WAIT_SIGNAL : kind,
                                  .fd = -1};
    }
    }
}
