#include "sampler/arch/system.h"

#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

#include "symbolize/remote_memory.h"

long arch_import_registers(const void *saved, struct registers *registers)
{
    struct user_regs_struct r = {0};
    memcpy(&r, saved, SAVED_REGISTER_COUNT * sizeof(uint64_t));
    *registers = (struct registers){
        .values = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11, r.r12, r.r13,
                   r.r14, r.r15, r.rip},
        .known = ALL_REGISTERS,
    };
    return r.cs == USER_CODE_SELECTOR && (long)r.orig_rax >= 0 ? (long)r.orig_rax : NOT_IN_SYSTEM_CALL;
}

/* glibc tells the kernel of a list in each thread's control block, which begins with a pointer to itself. */
uint64_t arch_find_pthread(pid_t tid)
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

bool arch_read_stopped(pid_t tid, struct stopped_thread *thread)
{
    /* The CPU sets this where it will run an instruction again: after a fault, or part of a string operation. */
    const unsigned long long resume_flag = 1 << 16;
    struct user_regs_struct stopped;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &stopped) != 0)
        return false;
    *thread = (struct stopped_thread){.pthread = stopped.fs_base,
                                      .is_in_fault = stopped.eflags & resume_flag,
                                      .is_in_call = (long)stopped.orig_rax >= 0,
                                      .call_result = (long)stopped.rax};
    thread->system_call = arch_import_registers(&stopped, &thread->registers);
    return true;
}

bool arch_restart_call(pid_t tid)
{
    return ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, rax), -(long)ERESTARTNOHAND) == 0;
}
