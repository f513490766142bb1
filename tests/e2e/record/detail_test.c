/* Options that add detail to stacks. */
#include "support/recording.h"
#include "support/scratch.h"

TestEachBackend(detail, lines_split_a_function)
{
    struct workload chain = workload_start("chain");
    struct folded profile = record(&chain, "--lines");
    /* How the two loops divide the time depends on how the processor likes their alignment. */
    assert_share_at_least(&profile, scratch_format("leaf (*chain.c:%.0f)", workload_figure(&chain, "first_line")), 5);
    assert_share_at_least(&profile, scratch_format("leaf (*chain.c:%.0f)", workload_figure(&chain, "second_line")), 5);
}

Test(detail, kernel_frames_sit_on_top_of_the_system_call)
{
    backend_select("ebpf");
    struct workload loop = workload_start("busy_epoll");
    struct folded profile = record(&loop, "--kernel", "--rate", "5000");
    assert_some(&profile, "main;*timerfd_settime;...;*sys_timerfd_settime_[k]");
    assert_none(&profile, "*_[k];...;main");
}

TestEachBackend(detail, time_in_the_kernel_goes_to_the_system_call_by_default)
{
    struct workload loop = workload_start("busy_epoll");
    struct folded profile = record(&loop, "--rate", "5000");
    assert_some(&profile, "main;*timerfd_settime;$");
    assert_none(&profile, "*_[k]");
}
