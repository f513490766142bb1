/* Before a ptrace stop, arm64's kernel forgets which system call the thread is in. One that is to start again is
 * rewound to its instruction. One that failed with EINTR has its first argument overwritten, so it can be restarted
 * only where that is certain: in a wait for the process's only epoll descriptor. */
#include "sampler/arch/system.h"

#include <asm/ptrace.h>
#include <dirent.h>
#include <elf.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/memory.h"
#include "sampler/arch/system_calls.h"
#include "sampler/target/proc.h"
#include "symbolize/arch/aarch64/instructions.h"
#include "symbolize/remote_memory.h"

struct saved_registers {
    struct user_pt_regs user;
    uint64_t first_argument;
    int32_t system_call, unused;
};

_Static_assert(sizeof(struct saved_registers) == SAVED_REGISTER_COUNT * sizeof(uint64_t), "as the kernel saves them");

static void import_user(const struct user_pt_regs *user, struct registers *registers)
{
    memcpy(registers->values, user, sizeof registers->values);
    registers->known = ALL_REGISTERS;
}

long arch_import_registers(const void *saved, struct registers *registers)
{
    struct saved_registers r;
    memcpy(&r, saved, sizeof r);
    import_user(&r.user, registers);
    if (r.system_call < 0 || (r.user.pstate & PSR_MODE32_BIT))
        return NOT_IN_SYSTEM_CALL;
    if (r.system_call != SYS_clone && r.system_call != SYS_clone3) /* Its result tells a new thread. */
        registers->values[REGISTER_FIRST_ARGUMENT] = r.first_argument;
    return r.system_call;
}

static uint64_t robust_list_of(pid_t tid)
{
    uint64_t list = 0;
    size_t size;
    return syscall(SYS_get_robust_list, tid, &list, &size) == 0 ? list : 0;
}

/* musl's record of a thread begins with a pointer to itself. */
uint64_t arch_find_pthread(pid_t tid)
{
    uint64_t list = robust_list_of(tid), self = 0;
    if (!list || !remote_read(tid, list - MUSL_ROBUST_LIST, &self, sizeof self))
        return 0;
    return self == list - MUSL_ROBUST_LIST ? self : list - GLIBC_ROBUST_LIST;
}

#define REGISTER_SET(request, tid, set, pointer) \
    (ptrace(request, tid, set, &(struct iovec){pointer, sizeof *(pointer)}) == 0)

static bool is_system_call_at(pid_t tid, uint64_t address)
{
    uint32_t instruction;
    return remote_read(tid, address, &instruction, sizeof instruction) && instruction == SYSTEM_CALL_INSTRUCTION;
}

bool arch_read_stopped(pid_t tid, struct stopped_thread *thread)
{
    struct user_pt_regs user = {0};
    struct iovec vector = {&user, sizeof user};
    uint64_t thread_pointer = 0;
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &vector) != 0)
        return false;
    *thread = (struct stopped_thread){.system_call = NOT_IN_SYSTEM_CALL};
    import_user(&user, &thread->registers);
    if (vector.iov_len != sizeof user) /* 32-bit code. */
        return true;
    if (REGISTER_SET(PTRACE_GETREGSET, tid, NT_ARM_TLS, &thread_pointer))
        thread->pthread = pthread_from(thread_pointer, robust_list_of(tid));
    bool has_returned = is_system_call_at(tid, user.pc - INSTRUCTION_SIZE);
    thread->is_in_call = has_returned || is_system_call_at(tid, user.pc);
    if (!thread->is_in_call)
        return true;
    int number = (int)user.regs[REGISTER_CALL_NUMBER];
    thread->system_call = number;
    thread->registers.values[REGISTER_PC] += has_returned ? 0 : INSTRUCTION_SIZE; /* As before it was rewound. */
    thread->call_result = has_returned ? (long)user.regs[0] : -ERESTARTNOHAND;
    if (has_returned && system_call_blocks(number))
        thread->registers.known &= ~REGISTER_BIT(REGISTER_FIRST_ARGUMENT);
    return true;
}

/* Whether the thread may be returning from the handler of a signal that made the call fail. It looks just the same, but
 * the signal's frame is still under its stack pointer. A frame on an alternate stack cannot be seen. */
static bool has_frame_of_signal(pid_t tid, const struct user_pt_regs *user)
{
    uint64_t words[2048];
    const size_t compared = offsetof(struct user_pt_regs, pstate);
    for (size_t size = sizeof words; size > sizeof(ucontext_t); size -= sizeof words / 16)
        if (remote_read(tid, user->sp - size, words, size))
            return memmem(words, size, user, compared) != NULL;
    return false;
}

/* The thread's only epoll descriptor, or -1. */
static int find_only_epoll(pid_t tid)
{
    AUTO_FREE char *path = must_format("/proc/%d/task/%d/fd", tid, tid);
    DIR *folder = opendir(path);
    if (!folder)
        return -1;
    int found = -1, count = 0;
    for (const struct dirent *entry; count < 2 && (entry = readdir(folder));) {
        char target[32] = "";
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 &&
            strcmp(target, "anon_inode:[eventpoll]") == 0) {
            found = (int)strtol(entry->d_name, NULL, 10);
            count++;
        }
    }
    closedir(folder);
    return count == 1 ? found : -1;
}

/* The signals that will be delivered once the thread goes on, and have a handler. */
static uint64_t signals_to_handle(pid_t tid)
{
    siginfo_t stop;
    struct proc_status status;
    if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &stop) != 0 || !proc_read_status(tid, &status))
        return UINT64_MAX;
    bool is_for_signal = stop.si_code >> 8 != PTRACE_EVENT_STOP;
    return status.caught_signals & (status.deliverable_signals | (is_for_signal ? 1ULL << (stop.si_signo - 1) : 0));
}

bool arch_restart_call(pid_t tid)
{
    struct user_pt_regs user;
    uint64_t mask;
    if (!REGISTER_SET(PTRACE_GETREGSET, tid, NT_PRSTATUS, &user))
        return false;
    int number = (int)user.regs[REGISTER_CALL_NUMBER];
    int epoll = number == SYS_epoll_pwait || number == SYS_epoll_pwait2 ? find_only_epoll(tid) : -1;
    if (epoll < 0 || has_frame_of_signal(tid, &user) || signals_to_handle(tid))
        return false;
    /* This ends a mask that the call had set, so a signal that only it unblocks stays pending until it runs again. */
    if (ptrace(PTRACE_GETSIGMASK, tid, sizeof mask, &mask) != 0 ||
        ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask) != 0)
        return false;
    user.regs[0] = (uint64_t)epoll;
    user.pc -= INSTRUCTION_SIZE;
    return REGISTER_SET(PTRACE_SETREGSET, tid, NT_PRSTATUS, &user);
}
