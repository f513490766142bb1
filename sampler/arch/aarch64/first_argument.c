#include "sampler/arch/aarch64/first_argument.h"

#include "sampler/arch/system.h"
#include "symbolize/arch/aarch64/instructions.h"
#include "symbolize/remote_memory.h"

enum {
    NEARBY_INSTRUCTIONS = 128, /* On each side of the call. A wrapper of a system call is shorter. */
    ZERO_REGISTER = 31,
};

/* In instructions, or 0 unless it is a direct branch. */
static int64_t branch_distance(uint32_t instruction)
{
    if ((instruction & 0xfc000000) == 0x14000000) /* b */
        return signed_field_of(instruction, 0, 26);
    if ((instruction & 0xff000000) == 0x54000000 || (instruction & 0x7e000000) == 0x34000000) /* b.cond, cbz, cbnz */
        return signed_field_of(instruction, 5, 19);
    return (instruction & 0x7e000000) == 0x36000000 ? signed_field_of(instruction, 5, 14) : 0; /* tbz, tbnz */
}

static bool is_branched_to(const uint32_t *code, int64_t position)
{
    for (int64_t i = 0; i < 2 * NEARBY_INSTRUCTIONS; i++)
        if (i != position && i + branch_distance(code[i]) == position)
            return true;
    return false;
}

bool find_copied_argument(pid_t tid, const struct user_pt_regs *user, uint64_t *argument)
{
    uint32_t code[2 * NEARBY_INSTRUCTIONS], overwritten = 1U << REGISTER_FIRST_ARGUMENT | 1U << ZERO_REGISTER;
    if (!remote_read(tid, user->pc - sizeof code / 2, code, sizeof code))
        return false;
    for (int64_t i = NEARBY_INSTRUCTIONS - 2; i >= 0 && !is_branched_to(code, i + 1); i--) {
        bool is_copy = (code[i] & 0x7fe0ffe0) == 0x2a0003e0;
        bool has_immediate = (code[i] & 0x1c000000) == 0x10000000; /* These write only their target. */
        unsigned target = field_of(code[i], 0, 5), source = field_of(code[i], 16, 5);
        if (is_copy && target == REGISTER_FIRST_ARGUMENT && !(overwritten & 1U << source)) {
            *argument = field_of(code[i], 31, 1) ? user->regs[source] : (uint32_t)user->regs[source];
            return true;
        }
        if ((!is_copy && !has_immediate) || target == REGISTER_FIRST_ARGUMENT)
            break;
        overwritten |= 1U << target;
    }
    return false;
}
