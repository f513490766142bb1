/* However a program was compiled, linked or stripped, and whatever became of its files, its stacks are true. */
#include <stdio.h>
#include <string.h>

#include "support/command.h"
#include "support/recording.h"
#include "support/scratch.h"

#define CHAIN_STACK "main;outer;middle;leaf"
#define LIBRARY_STACK "main;call_library;library_step"

static struct folded record_program(const char *path)
{
    struct workload workload = workload_start_command(ARGV(path, WORKLOAD_UNTIL_FINISHED));
    return record(&workload, "--duration", "300ms");
}

static void assert_true_when_built_with(const char *flag)
{
    struct folded profile = record_program(workload_compile("gcc", "chain.c", "-O2", "-g", flag));
    assert_nearly_all(&profile, "^;_start;...;" CHAIN_STACK);
}

TestEachBackend(binaries, may_be_static)
{
    assert_true_when_built_with("-static");
}

TestEachBackend(binaries, may_be_static_and_position_independent)
{
    assert_true_when_built_with("-static-pie");
}

TestEachBackend(binaries, may_load_at_a_fixed_address)
{
    assert_true_when_built_with("-no-pie");
}

TestEachBackend(binaries, may_be_linked_by_gold)
{
    require_program("ld.gold");
    assert_true_when_built_with("-fuse-ld=gold");
}

TestEachBackend(binaries, may_be_linked_by_lld)
{
    require_program("ld.lld");
    assert_true_when_built_with("-fuse-ld=lld");
}

TestEachBackend(binaries, may_be_linked_by_mold)
{
    require_program("ld.mold");
    assert_true_when_built_with("-fuse-ld=mold");
}

TestEachBackend(binaries, may_have_debug_frame_in_place_of_eh_frame)
{
    assert_true_when_built_with("-fno-asynchronous-unwind-tables");
}

TestEachBackend(binaries, may_be_compiled_by_clang)
{
    struct folded profile = record_program(workload_compile("clang", "chain.c", "-O2", "-g"));
    assert_nearly_all(&profile, CHAIN_STACK);
}

TestEachBackend(binaries, may_have_frame_pointers_and_no_unwind_data)
{
    struct folded profile = record_program(
        workload_compile("gcc", "chain.c", "-O2", "-fno-asynchronous-unwind-tables", "-fno-omit-frame-pointer"));
    assert_nearly_all(&profile, "main;outer;leaf");
}

TestEachBackend(binaries, may_have_neither_frame_pointers_nor_unwind_data)
{
    struct folded profile =
        record_program(workload_compile("gcc", "chain.c", "-O2", "-fno-asynchronous-unwind-tables"));
    assert_nearly_all(&profile, "^;_start;...;main;outer;leaf");
}

TestEachBackend(binaries, may_move_their_code_to_huge_pages)
{
    const char *const kinds[] = {"anonymous", "file"};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        struct workload moved = workload_start("huge_text", kinds[i]);
        struct folded profile = record(&moved, "--duration", "300ms");
        assert_nearly_all(&profile, "^;_start*;...;main;outer;leaf");
        workload_finish(&moved);
        profile = record_command("--", workload_path("huge_text"), "0.4", kinds[i]);
        assert_some(&profile, "^;_start*;...;main;outer;leaf");
        assert_none(&profile, "[unknown]");
    }
}

/* The frame that a function of `chain` has once its symbol is gone. */
static const char *unnamed_frame(const char *function)
{
    const char *symbols = command_run(ARGV("nm", "--portability", workload_path("chain")));
    const char *line = strstr(symbols, scratch_format("\n%s ", function));
    unsigned long address;
    cr_assert(line && sscanf(line, "%*s %*c %lx", &address) == 1, "chain has no symbol %s", function);
    return scratch_format("bare+0x%lx", address);
}

TestEachBackend(binaries, that_are_stripped_get_one_frame_for_each_function_and_advice)
{
    const char *path = scratch_path("bare");
    command_run(ARGV("strip", "-o", path, workload_path("chain")));
    struct folded profile = record_program(path);
    assert_nearly_all(&profile,
                      scratch_format("%s;%s;%s", unnamed_frame("main"), unnamed_frame("outer"), unnamed_frame("leaf")));
    cr_assert_gt(recording_figure(&profile, "unnamed"), 0);
    cr_assert(strstr(profile.summary, "bare") && strstr(profile.messages, "--debug-dir"), "no advice:\n%s%s",
              profile.summary, profile.messages);
}

static struct workload start_private_plt_loop(void)
{
    command_run(ARGV("cp", workload_path("plt_loop"), workload_path("plt_callee.so"), scratch_path("")));
    return workload_start_command(ARGV(scratch_path("plt_loop"), WORKLOAD_UNTIL_FINISHED, "1000"));
}

TestEachBackend(binaries, may_have_been_deleted)
{
    require_root("opening a deleted library");
    struct workload loop = start_private_plt_loop();
    command_run(ARGV("rm", scratch_path("plt_loop"), scratch_path("plt_callee.so")));
    struct folded profile = record(&loop);
    assert_nearly_all(&profile, LIBRARY_STACK);
}

TestEachBackend(binaries, may_have_been_replaced)
{
    require_root("opening a replaced library");
    struct workload loop = start_private_plt_loop();
    command_run(ARGV("cp", "--remove-destination", workload_path("chain"), scratch_path("plt_loop")));
    command_run(ARGV("cp", "--remove-destination", workload_path("plugin_a.so"), scratch_path("plt_callee.so")));
    struct folded profile = record(&loop);
    assert_nearly_all(&profile, LIBRARY_STACK);
}

Test(binaries, that_move_their_code_are_said_to_be_beyond_probes_by_ebpf)
{
    require_x86_64("tracing native functions");
    backend_select("ebpf");
    struct workload moved = workload_start("huge_text", "anonymous");
    struct folded profile =
        record(&moved, "--duration", "100ms", "--trace", "leaf", "-o", scratch_path("moved.trace.json"));
    cr_assert(strstr(profile.messages, "Calls of leaf are missing"), "%s", profile.messages);
    workload_finish(&moved);
}
