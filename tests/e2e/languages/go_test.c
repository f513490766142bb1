/* Go, stripped or not, with and without C. */
#include "support/cli.h"
#include "support/go.h"
#include "whole.h"

#define STRIPPED "-ldflags=-s -w"
#define WORKER "^;runtime.goexit;...;main.worker;"

static struct workload start(const char *path)
{
    return workload_start_command(ARGV(path, WORKLOAD_UNTIL_FINISHED));
}

/* The number of the workload's line that has that comment. */
static int line_of(const char *comment)
{
    return atoi(command_run(ARGV("grep", "--line-number", comment, workload_source("goroutines.go"))));
}

static void assert_goroutines_are_whole(const char *path)
{
    struct workload workload = start(path);
    struct folded profile = record(&workload, "--duration", "1s", "--lines");
    assert_whole_and_named(&profile, 99);
    assert_some(&profile,
                scratch_format("^;runtime.goexit *;...;main.spin (goroutines.go:%d);main.add (goroutines.go:%d)",
                               line_of("The line of spin"), line_of("The line of add")));
    profile = record(&workload, "--duration", "1s");
    assert_some(&profile, WORKER "main.clock;time.Now;...;time.now;*vdso*");
    assert_some(&profile, WORKER "main.allocate;...;runtime.systemstack;*");
    assert_some(&profile, "^;runtime.goexit;...;main.descend;runtime.morestack;runtime.newstack");
}

TestEachGo(go, a_stripped_program_has_whole_stacks_with_lines_and_inlining)
{
    assert_goroutines_are_whole(go_build("goroutines.go", STRIPPED));
}

TestEachGo(go, stacks_go_through_c_and_back)
{
    struct workload workload = start(go_build("cgo_calls.go"));
    struct folded profile = record(&workload, "--duration", "1s");
    assert_whole_and_named(&profile, 95);
    cr_assert_leq(recording_figure(&profile, "truncated"), profile.total / 100, "%s", profile.messages);
    assert_some(&profile, WORKER "...;runtime.asmcgocall;...;c_outer;c_burn");
    assert_some(&profile, WORKER "...;c_outer;...;main.calledBack;main.burn");
    assert_some(&profile, WORKER "...;c_outer;...;main.calledBack;...;c_inner;c_burn");
    assert_some(&profile, WORKER "...;c_outer;...;main.calledBack;...;c_inner;...;main.calledAgain;main.burn");
    cr_assert_gt(folded_count(&profile, "c_thread;...;main.calledAgain;main.burn"), 0);
}

Test(go, a_position_independent_program_from_another_linker_is_read_by_ebpf)
{
    backend_select("ebpf");
    require_program("ld.lld");
    struct workload workload =
        start(go_build("cgo_calls.go", "-buildmode=pie", "-ldflags=-s -w -linkmode=external -extldflags=-fuse-ld=lld"));
    struct folded profile = record(&workload);
    assert_some(&profile, WORKER "...;runtime.asmcgocall;...;main.calledBack;...;main.calledAgain;main.burn");
    assert_contains(profile.messages, "That is its C code");
}

TestEachBackend(go, the_wall_clock_has_the_threads_and_says_that_it_lacks_waiting_goroutines)
{
    struct workload workload = start(go_build("goroutines.go", STRIPPED));
    struct folded profile = record(&workload, "--idle", "--rate", "500");
    assert_some(&profile, WORKER "main.spin");
    assert_some(&profile, "^;runtime.mstart;...;runtime.sysmon");
    assert_some(&profile, "^;runtime.mcall;...;runtime.schedule");
    assert_contains(profile.messages, "Waiting goroutines are not seen");
    assert_lacks(record(&workload).messages, "goroutines are not seen");
}
