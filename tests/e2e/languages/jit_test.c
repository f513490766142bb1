/* Java, JavaScript and other generated code. */
#include <signal.h>
#include <stdio.h>

#include "support/cli.h"
#include "whole.h"

#define NODE_FLAGS "--perf-basic-prof", "--interpreted-frames-native-stack"

/* Compilers leave files in their working folder. */
TestSuite(jit, .init = enter_scratch);

static void remove_perf_map(const struct workload *workload)
{
    remove(scratch_format("/tmp/perf-%d.map", workload->pid));
}

TestEachBackend(jit, node_is_whole_and_tidily_named_with_the_flags_that_we_print)
{
    require_program("node");
    struct workload node =
        workload_start_command(ARGV("node", NODE_FLAGS, workload_source("jit.cjs"), WORKLOAD_UNTIL_FINISHED));
    struct folded profile = record(&node, "-o", "node.svg", "-o", "node.perfspy");
    remove_perf_map(&node);
    assert_share_at_least(&profile, "node::Start;...;runFor;...;fibonacci;fibonacci", 85);
    assert_whole_and_named(&profile, 95);
    assert_lacks(profile.messages, "will lack");
    const char *sql =
        "SELECT DISTINCT language || ' ' || name || ' ' || file FROM frame JOIN location ON id = frame_id";
    assert_contains(command_run(ARGV(perfspy_path(), "query", "node.perfspy", sql)),
                    scratch_format("javascript fibonacci %s", workload_source("jit.cjs")));
}

Test(jit, node_without_its_flags_is_pointed_out_as_the_recording_begins)
{
    require_program("node");
    struct workload node = workload_start_command(ARGV("node", workload_source("jit.cjs"), WORKLOAD_UNTIL_FINISHED));
    struct recording recording = recording_start(&node, "--duration", WORKLOAD_UNTIL_FINISHED);
    process_await_output(&recording.process, "Start node with --perf-basic-prof --interpreted-frames-native-stack.");
    kill(recording.process.pid, SIGINT);
    assert_contains(recording_finish(&recording).messages, scratch_format("(pid %d) will lack its names", node.pid));
}

Test(jit, the_jitdump_that_node_writes_as_it_exits_names_earlier_samples)
{
    require_program("node");
    struct folded profile = record_command("--", "node", "--perf-prof", workload_source("jit.cjs"), "0.5");
    assert_some(&profile, "fibonacci;fibonacci");
}

static struct workload start_java(const char *flag)
{
    require_program("javac");
    command_run(ARGV("javac", "-d", ".", workload_source("Words.java")));
    /* The quick compiler alone has soon done its work, even on a busy machine. */
    return workload_start_command(
        ARGV("java", flag, "-XX:TieredStopAtLevel=1", "-cp", ".", "Words", WORKLOAD_UNTIL_FINISHED));
}

Test(jit, java_is_whole_and_tidily_named_after_the_steps_that_we_print)
{
    struct workload java = start_java("-XX:+PreserveFramePointer");
    struct recording recording = recording_start(&java, "--duration", WORKLOAD_UNTIL_FINISHED);
    process_await_output(&recording.process, scratch_format("jcmd %d Compiler.perfmap", java.pid));
    kill(recording.process.pid, SIGINT);
    assert_contains(recording_finish(&recording).messages, "will lack its names\n");

    command_run(ARGV("jcmd", scratch_format("%d", java.pid), "Compiler.perfmap"));
    struct folded profile = record(&java);
    remove_perf_map(&java);
    assert_share_at_least(&profile, "Words.runFor;Words.rank", 80);
    assert_some(&profile, "Words.rank;...;java.util.TimSort.sort;...;Words$$Lambda.compare");
    cr_assert_leq(recording_figure(&profile, "truncated"), profile.total / 20, "%s", profile.messages);
    cr_assert_leq(folded_count(&profile, "[unknown]"), profile.total / 20, "%s", profile.messages);
    /* Only a leaf's caller is in doubt. How often depends on what earlier calls left on the stack, from 1 to 26%. */
    cr_assert_leq(folded_count(&profile, "[caller may be missing];*;*"), profile.total / 100);
    cr_assert_leq(recording_figure(&profile, "guessed"), profile.total / 2, "%s", profile.messages);
    assert_lacks(profile.messages, "will lack");
    assert_lacks(profile.messages, "Start the JVM");
}

Test(jit, a_jvm_without_frame_pointers_is_told_its_flag)
{
    struct workload java = start_java("-XX:-UsePerfData");
    assert_contains(record(&java).messages, "will lack its names and callers");
}

TestEachBackend(jit, code_that_is_replaced_has_the_name_of_its_time)
{
    struct workload workload = workload_start("jit_dump");
    struct folded profile = record(&workload);
    assert_share_at_least(&profile, "main;first_code;first_leaf", 30);
    assert_share_at_least(&profile, "main;second_code;second_leaf", 30);
    assert_none(&profile, "first_code;second_leaf");
    assert_none(&profile, "second_code;first_leaf");
}

TestEachBackend(jit, a_name_that_is_written_late_reaches_a_file_that_was_saved_meanwhile)
{
    struct outcome outcome = run(RECORD, "--backend", backend_selected(), "--rate", "1000", "--json", "-o",
                                 "late.perfspy", "--", workload_path("jit_dump"), "0.8", "late");
    assert_outcome(outcome, 0, "wrote");
    assert_lacks(outcome.err, "generated code");
    struct folded profile =
        folded_parse(command_run(ARGV(perfspy_path(), "render", "late.perfspy", "-f", "folded", "-o", "-")));
    assert_share_at_least(&profile, "main;first_code;first_leaf", 95);

    struct workload workload = workload_start("jit_dump", "late");
    profile = record(&workload);
    assert_nearly_all(&profile, "main;[unknown];first_leaf");
    cr_assert_geq(recording_figure(&profile, "unnamed"), folded_count(&profile, "[unknown]"));
    assert_contains(profile.messages, "jitdump file did not have yet");
}
