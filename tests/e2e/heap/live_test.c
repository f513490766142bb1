/* --mode heap finds what is live, however it was allocated. */
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>

#include "heap.h"
#include "support/old_glibc.h"

#define OUT "-o", "out.folded"

/* The samples of a second have a standard error of about 6%. */
#define CHANCE 0.3

TestSuite(live, .init = enter_heap_scratch, .timeout = 60);

static void check_every_call(const char *allocator)
{
    static const char *const ways[] = {"by_malloc",         "by_calloc", "by_realloc",      "by_aligned_alloc",
                                       "by_posix_memalign", "by_new",    "by_new_array",    "by_aligned_new",
                                       "by_mmap",           "by_mremap", "by_trimmed_mmap", "by_failed_realloc",
                                       "by_global",         "by_thread"};
    const size_t count = sizeof ways / sizeof *ways;
    glob_t found = {0};
    if (allocator && glob(scratch_format("/usr/lib/*/%s", allocator), 0, NULL, &found) != 0)
        cr_skip_test("%s is not installed", allocator);
    const char *preload = scratch_format("LD_PRELOAD=%s", allocator ? found.gl_pathv[0] : "");
    globfree(&found);
    /* The sanitizers' runtime must come first in perfspy itself. */
    const char *script = "LD_PRELOAD=$LD_PRELOAD:${0#*=} exec $1";
    struct folded profile = fold(ARGV(HEAP, OUT, "--", "sh", "-c", script, preload, workload_path("heap_calls")));
    for (size_t i = 0; i < count; i++)
        assert_bytes(&profile, ways[i], BLOCK_BYTES, 0.001);
    assert_bytes(&profile, "main;by_malloc;$", BLOCK_BYTES, 0.001);
    assert_bytes(&profile, "*", (double)count * BLOCK_BYTES, 0.001);
}

Test(live, has_each_call_once_in_front_of_glibc)
{
    check_every_call(NULL);
}

Test(live, has_each_call_once_in_front_of_jemalloc)
{
    check_every_call("libjemalloc.so.2");
}

Test(live, has_each_call_once_in_front_of_tcmalloc)
{
    check_every_call("libtcmalloc_minimal.so.4");
}

Test(live, small_blocks_are_estimated_without_bias)
{
    struct folded profile = fold(ARGV(HEAP, OUT, "-o", "all.perfspy", "--", workload_path("heap_leak"), "1"));
    double kept = figure_in(profile.summary, "kept_bytes");
    assert_bytes(&profile, "main;keeps;$", kept, CHANCE);
    assert_bytes(&profile, "churns", 0, 0);
    profile = fold(ARGV(perfspy_path(), "render", "all.perfspy", "--mode", "heap-allocated", OUT));
    assert_bytes(&profile, "churns", 3 * kept, CHANCE / 2);
}

Test(live, is_recorded_with_glibc_2_17)
{
    const char *program = workload_compile("gcc", "heap_leak.c", scratch_format("--sysroot=%s", old_glibc_root()),
                                           "-O2", "-pthread", "-B", scratch_format("%s/usr/lib64", old_glibc_root()));
    cr_assert(mkdir("built", 0755) == 0 && rename(program, "built/heap_leak") == 0);
    struct folded profile =
        fold(command_join(ARGV(HEAP, OUT, "--"), old_glibc_command(ARGV("built/heap_leak", "0.5"))));
    assert_bytes(&profile, "main;keeps;$", figure_in(profile.summary, "kept_bytes"), 1.5 * CHANCE);
}

TestEachPython(live, has_pythons_own_objects_as_they_were_before_its_exit)
{
    struct folded profile = fold(ARGV(HEAP, OUT, "--", python->path, "-B", workload_source("py_leak.py"), "0.4"));
    assert_bytes(&profile, "<module> (py_leak.py:*);remember (py_leak.py:*)", figure_in(profile.summary, "kept_bytes"),
                 0.6);
    cr_assert_lt(folded_count(&profile, "churn *"), profile.total / 8);
}

Test(live, has_pythons_objects_once_with_any_of_its_allocators)
{
    static const char *const choices[] = {"PYTHONMALLOC=malloc", "PYTHONMALLOC=pymalloc", "PYTHONDEVMODE=1"};
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++) {
        struct folded profile = fold(ARGV("env", choices[i], HEAP, "--native", OUT, "--", python_system()->path, "-B",
                                          workload_source("py_leak.py"), "0.8"));
        assert_bytes(&profile, "_start;...;remember (py_leak.py:*)", figure_in(profile.summary, "kept_bytes"), 0.45);
        cr_assert_lt(folded_count(&profile, "churn *"), profile.total / 8);
    }
}

Test(live, follows_exec_and_fork)
{
    struct folded profile = fold(ARGV(HEAP, "-s", OUT, "-o", "all.perfspy", "--", workload_path("heap_family"), "0.4"));
    assert_bytes(&profile, "in_parent", BLOCK_BYTES, 0.001);
    assert_bytes(&profile, "in_child", BLOCK_BYTES, 0.001);
    assert_bytes(&profile, "*", 2 * BLOCK_BYTES, 0.001);
    profile = fold(ARGV(perfspy_path(), "render", "all.perfspy", "--mode", "heap-allocated", OUT));
    assert_bytes(&profile, "main;before_exec", BLOCK_BYTES, 0.001);
    assert_bytes(&profile, "main;in_brief_child", BLOCK_BYTES, 0.001);
}

Test(live, of_a_wrappers_child_is_kept_or_pointed_out)
{
    const char *script = scratch_format("%s; true", workload_path("heap_calls"));
    struct folded profile = fold(ARGV(HEAP, "-s", OUT, "--", "sh", "-c", script));
    assert_bytes(&profile, "by_malloc", BLOCK_BYTES, 0.001);
    assert_contains(fold(ARGV(HEAP, OUT, "--", "sh", "-c", script)).messages, "add --subprocesses");
}

Test(live, is_not_said_to_be_empty_where_the_library_cannot_load)
{
    const char *program = workload_compile("gcc", "heap_leak.c", "-static", "-O2");
    struct outcome outcome = run(HEAP, OUT, "--", program, "0.1");
    assert_outcome(outcome, 1, "did not load perfspy's heap library");
    assert_contains(outcome.out, "kept_bytes");
    assert_lacks(list_scratch(), "out.folded");
}

Test(live, needs_no_privilege)
{
    const char *perfspy = perfspy_for_stranger();
    command_run(ARGV("install", workload_path("heap_calls"), "heap_calls"));
    struct folded profile = fold(ARGV(AS_STRANGER, perfspy, "record", "--mode", "heap", OUT, "--", "./heap_calls"));
    assert_bytes(&profile, "main;by_new", BLOCK_BYTES, 0.001);
}
