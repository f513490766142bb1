/* Stacks are whole and true wherever the program counter is, and however deep they are. */
#include "support/recording.h"

#ifdef __aarch64__
#define IN_VDSO "__kernel_*"
#else
#define IN_VDSO "*vdso*"
#endif

static void assert_whole_recursion(const struct folded *profile, const char *caller_pattern, size_t depth)
{
    assert_nearly_all(profile, caller_pattern);
    assert_nearly_all(profile, "recurse;deep_leaf");
    assert_none(profile, "[truncated]");
    size_t found = folded_count_frames(folded_hottest(profile), "recurse");
    cr_assert_eq(found, depth, "%zu frames of recursion, not %zu", found, depth);
}

static void assert_truncated_at_the_root(const struct folded *profile)
{
    assert_nearly_all(profile, "^;[truncated];recurse;...;deep_leaf");
    assert_none(profile, "main");
    cr_assert_gt(recording_figure(profile, "truncated"), 0);
}

TestEachBackend(stacks, reach_the_entry_point_and_show_inlined_functions)
{
    struct workload chain = workload_start("chain");
    struct folded profile = record(&chain);
    assert_nearly_all(&profile, "^;_start;...;main;outer;middle;leaf");
    cr_assert_eq(recording_figure(&profile, "truncated"), 0);
}

TestEachBackend(stacks, of_4096_frames_and_a_megabyte_are_whole)
{
    struct workload deep = workload_start("deep", "4096", "256");
    struct folded profile = record(&deep, "--rate", "250");
    assert_whole_recursion(&profile, "main;recurse", 4096);
    workload_finish(&deep);
}

TestEachBackend(stacks, are_whole_in_a_thread_other_than_main)
{
    struct workload deep = workload_start("deep", "4096", "256", "thread");
    struct folded profile = record(&deep, "--rate", "250");
    assert_whole_recursion(&profile, "deep_thread;recurse", 4096);
}

TestEachBackend(stacks, are_whole_across_pages_that_were_never_touched)
{
    struct workload deep = workload_start("deep", "10", "100000", "untouched");
    struct folded profile = record(&deep, "--rate", "250");
    assert_whole_recursion(&profile, "main;recurse", 10);
}

TestEachBackend(stacks, of_too_many_frames_are_marked_truncated)
{
    struct workload deep = workload_start("deep", "10000", "16");
    struct folded profile = record(&deep, "--rate", "250");
    assert_truncated_at_the_root(&profile);
}

TestEachBackend(stacks, of_too_many_bytes_are_marked_truncated)
{
    struct workload deep = workload_start("deep", "300", "10000");
    struct folded profile = record(&deep, "--rate", "250");
    assert_truncated_at_the_root(&profile);
}

TestEachBackend(stacks, cross_a_signal_frame_on_an_alternate_stack)
{
    struct workload workload = workload_start("in_signal_handler");
    struct folded profile = record(&workload);
    assert_nearly_all(&profile, "main;outer;inner;*raise;...;[signal];handler;handler_burn");
    workload_finish(&workload);
}

TestEachBackend(stacks, are_whole_in_code_with_branch_protection)
{
    struct workload workload = workload_start("protected");
    struct folded profile = record(&workload);
    assert_nearly_all(&profile, "^;_start;...;main;outer;inner;*raise;...;[signal];handler;handler_burn");
    workload_finish(&workload);
}

TestEachBackend(stacks, lead_out_of_the_vdso)
{
    struct workload vdso = workload_start("vdso");
    struct folded profile = record(&vdso);
    assert_nearly_all(&profile, "main;clock_loop");
    assert_share_at_least(&profile, "main;clock_loop;now_s;clock_s;*clock_gettime;" IN_VDSO, 40);
    workload_finish(&vdso);
}

TestEachBackend(stacks, lead_out_of_plt_stubs)
{
    struct workload loop = workload_start("plt_loop");
    struct folded profile = record(&loop, "--rate", "5000");
    assert_nearly_all(&profile, "main;call_library");
    assert_none(&profile, "library_step@plt;library_step");
    workload_finish(&loop);

    struct workload stub = workload_start("plt_loop", "stub");
    profile = record(&stub, "--rate", "5000");
    assert_nearly_all(&profile, "main;call_library;library_step@plt;$");
    workload_finish(&stub);
}
