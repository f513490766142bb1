/* musl has no unwind tables, and its shared library has names only for what it exports. */
#include "support/cli.h"
#include "whole.h"

static struct folded record_built(const char *linking, const char *root)
{
    const char *path = workload_compile("musl-gcc", "in_libc.c", "-O2", linking);
    struct workload workload = workload_start_command(ARGV(path, WORKLOAD_UNTIL_FINISHED, root));
    struct folded profile = record(&workload);
    workload_finish(&workload);
    return profile;
}

TestEachBackend(musl, a_static_program_is_whole_and_named)
{
    struct folded profile = record_built("-static", "main");
    assert_whole_and_named(&profile, 95);
    profile = record_built("-static", "thread");
    assert_whole_and_named(&profile, 95);
    assert_nearly_all(&profile, "^;*clone;start;in_thread;job");
}

TestEachBackend(musl, a_dynamic_program_is_whole_and_is_told_where_the_other_names_are)
{
    struct folded profile = record_built("-pie", "main");
    cr_assert_leq(recording_figure(&profile, "truncated"), profile.total / 20, "%s", profile.messages);
    assert_some(&profile, "main;job;sort;qsort*");
    if (recording_figure(&profile, "unnamed"))
        assert_contains(profile.messages, "Install musl-dbg");
}
