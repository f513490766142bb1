/* Before a ptrace stop, arm64's kernel forgets which system call the thread is in. One that is to start again is
 * rewound to its instruction. */
#include "sampler/arch/system.h"

#include <asm/ptrace.h>
#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "sampler/arch/aarch64/first_argument.h"
#include "sampler/arch/system_calls.h"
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

/* A new thread of glibc has no list yet, and must not be taken for one of musl. */
static uint64_t pthread_of_stopped(pid_t tid, uint64_t thread_pointer)
{
    uint64_t list = robust_list_of(tid), pthread = pthread_from(thread_pointer, list), self = 0;
    return list || (remote_read(tid, pthread, &self, sizeof self) && self == pthread) ? pthread : 0;
}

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
    if (ptrace(PTRACE_GETREGSET, tid, NT_ARM_TLS, &(struct iovec){&thread_pointer, sizeof thread_pointer}) == 0)
        thread->pthread = pthread_of_stopped(tid, thread_pointer);
    bool has_returned = is_system_call_at(tid, user.pc - INSTRUCTION_SIZE);
    thread->is_in_call = has_returned || is_system_call_at(tid, user.pc);
    if (!thread->is_in_call)
        return true;
    int number = (int)user.regs[REGISTER_CALL_NUMBER];
    thread->system_call = number;
    thread->registers.values[REGISTER_PC] += has_returned ? 0 : INSTRUCTION_SIZE; /* As before it was rewound. */
    thread->call_result = has_returned ? (long)user.regs[0] : -ERESTARTNOHAND;
    if (has_returned && system_call_blocks(number) &&
        !find_copied_argument(tid, &user, &thread->registers.values[REGISTER_FIRST_ARGUMENT]))
        thread->registers.known &= ~REGISTER_BIT(REGISTER_FIRST_ARGUMENT);
    return true;
}
