#include "sampler/arch/system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "symbolize/remote_memory.h"

enum {
    FIRST_ARGUMENT = 5,
    SECOND_ARGUMENT = 4,
    THIRD_ARGUMENT = 1,
    /* The kernel's own code for "start the call again, unless a signal handler runs; then fail with EINTR". */
    ERESTARTNOHAND = 514,
};

static long system_call_of(const struct user_regs_struct *stopped)
{
    long number = (long)stopped->orig_rax;
    return stopped->cs == USER_CODE_SELECTOR && number >= 0 ? number : NOT_IN_SYSTEM_CALL;
}

long arch_import_registers(const void *saved, struct registers *registers)
{
    struct user_regs_struct r = {0};
    memcpy(&r, saved, SAVED_REGISTER_COUNT * sizeof(uint64_t));
    *registers = (struct registers){
        .values = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11, r.r12, r.r13,
                   r.r14, r.r15, r.rip},
        .known = ALL_REGISTERS,
    };
    return system_call_of(&r);
}

/* NUMBER, six arguments unless that is -1, then the stack pointer and the program counter. */
bool arch_parse_sleeper(const char *line, struct registers *registers, long *system_call)
{
    static const uint8_t order[] = {FIRST_ARGUMENT, SECOND_ARGUMENT, THIRD_ARGUMENT, 10, 8, 9,
                                    REGISTER_SP,    REGISTER_PC};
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

/* glibc tells the kernel of a list in each thread's control block, which begins with a pointer to itself. */
uint64_t arch_find_thread_pointer(pid_t tid)
{
    enum {
        BLOCK_ALIGNMENT = 64,
        MAX_LIST_OFFSET = 1024
    };
    uint64_t list = 0, words[2];
    size_t size;
    if (syscall(SYS_get_robust_list, tid, &list, &size) != 0 || !list)
        return 0;
    for (uint64_t block = list & -(uint64_t)BLOCK_ALIGNMENT; list - block < MAX_LIST_OFFSET; block -= BLOCK_ALIGNMENT)
        if (remote_read(tid, block, words, sizeof words) && words[0] == block && words[1] != block)
            return block;
    return 0;
}

uint64_t arch_thread_pointer(const struct user_regs_struct *stopped)
{
    return stopped->fs_base;
}

static bool is_wait_that_fails_when_stopped(long number)
{
    switch (number) {
    case SYS_epoll_wait:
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

bool arch_call_restarts_exactly(long number)
{
    switch (number) {
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_restart_syscall:
    case SYS_pause:
    case SYS_rt_sigsuspend:
        return true;
    default:
        return false;
    }
}

bool arch_call_blocks(long number)
{
    return arch_call_restarts_exactly(number) || fails_when_stopped(number);
}

bool arch_call_only_waits(long number)
{
    return arch_call_restarts_exactly(number) || is_wait_that_fails_when_stopped(number);
}

static bool is_futex_wait(int operation)
{
    int command = operation & FUTEX_CMD_MASK;
    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI ||
           command == FUTEX_LOCK_PI2 || command == FUTEX_WAIT_REQUEUE_PI;
}

struct blocking_call arch_blocking_call(long system_call, const struct registers *registers)
{
    uint64_t first = registers->values[FIRST_ARGUMENT];
    int second = (int)registers->values[SECOND_ARGUMENT];
    struct blocking_call call = {
        .futex = {first, (uint32_t)registers->values[THIRD_ARGUMENT], second & FUTEX_PRIVATE_FLAG, second != 0},
        .id = (int)first,
    };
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

bool arch_restart_call(pid_t tid, const struct user_regs_struct *stopped)
{
    return (long)stopped->rax == -EINTR && fails_when_stopped(system_call_of(stopped)) &&
           ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, rax), -(long)ERESTARTNOHAND) == 0;
}
