/* What the registers of a stopped thread say about where it was. */
#include <criterion/criterion.h>
#include <errno.h>
#include <sys/syscall.h>

#include "sampler/arch/system_calls.h"

static bool is_in_wait(long call, long result)
{
    return system_call_was_waiting(
        &(struct stopped_thread){.is_in_call = call >= 0, .system_call = call, .call_result = result});
}

Test(stop, is_in_a_wait_whether_it_was_cut_short_or_had_just_ended)
{
    cr_assert(is_in_wait(SYS_read, -EINTR));
    cr_assert(is_in_wait(SYS_clock_nanosleep, 0));
    cr_assert(is_in_wait(SYS_epoll_pwait, 1));
}

Test(stop, is_not_in_a_wait_after_work_that_can_fault)
{
    cr_assert_not(is_in_wait(SYS_read, 4096));
    cr_assert_not(is_in_wait(SYS_mmap, 0x10000));
    cr_assert_not(is_in_wait(-1, -EINTR));
}
