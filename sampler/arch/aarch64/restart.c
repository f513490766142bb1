/* Restarts a system call that a ptrace stop made fail with EINTR. That result has overwritten its first argument, and
 * ptrace cannot get at the kernel's copy, so the call is left to fail unless the argument is certain. */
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
#include "sampler/arch/aarch64/first_argument.h"
#include "sampler/arch/system.h"
#include "sampler/target/proc.h"
#include "symbolize/arch/aarch64/instructions.h"
#include "symbolize/remote_memory.h"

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

static bool find_first_argument(pid_t tid, const struct user_pt_regs *user, uint64_t *argument)
{
    if (find_copied_argument(tid, user, argument))
        return true;
    int number = (int)user->regs[REGISTER_CALL_NUMBER];
    int epoll = number == SYS_epoll_pwait || number == SYS_epoll_pwait2 ? find_only_epoll(tid) : -1;
    *argument = (uint64_t)epoll;
    return epoll >= 0;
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
    struct iovec vector = {&user, sizeof user};
    uint64_t mask, first_argument;
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &vector) != 0 || !find_first_argument(tid, &user, &first_argument) ||
        has_frame_of_signal(tid, &user) || signals_to_handle(tid))
        return false;
    /* This ends a mask that the call had set, so a signal that only it unblocks stays pending until it runs again. */
    if (ptrace(PTRACE_GETSIGMASK, tid, sizeof mask, &mask) != 0 ||
        ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask) != 0)
        return false;
    user.regs[0] = first_argument;
    user.pc -= INSTRUCTION_SIZE;
    return ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &vector) == 0;
}
