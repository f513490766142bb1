/* The conventions of `perf script`, Speedscope and pprof. */
#include "imported.h"
#include "support/process.h"
#include "support/scratch.h"

#define FRAMES "\t  4011a0 leaf+0x1f (/bin/app)\n\t  401000 main (/bin/app)\n\n"

Test(perf_script, any_columns_give_the_same_stack)
{
    const char *const *columns = ARGV("42 10.5: 7 cycles:", "41/42 [003] 10.500000000:   7 cycles:ppp: ",
                                      "\t41/42\t10.5:\t7\tcycles:", "42 [001] 7 cycles:u:", "-1/-1 10.5: 7");
    for (; *columns; columns++) {
        struct imported imported = read_text(scratch_format("Web Worker 2 %s\n" FRAMES, *columns));
        cr_assert_str_eq(imported.folded, "Web Worker 2;main;leaf 7\n", "%s gave %s", *columns, imported.folded);
        cr_assert_str_empty(imported.notes);
    }
}

Test(perf_script, keeps_threads_times_and_the_clock)
{
    struct imported imported =
        read_text("app 41/43 2.02: 10000000 cpu-clock:\n" FRAMES "app 41/42 2.01: 10000000 cpu-clock:\n" FRAMES);
    cr_assert_str_eq(imported.folded, "app;main;leaf 20000000\n");
    cr_assert_str_eq(imported.unit, "ns");
    cr_assert(imported.ns_per_weight == 1 && imported.rate_hz == 100 && imported.thread_count == 2);
    cr_assert(imported.first_ns == 2010000000 && imported.first_thread.pid == 41 && imported.first_thread.tid == 42);
}

Test(perf_script, reads_the_first_event_type_and_says_so)
{
    struct imported imported =
        read_text("app 1 1.0: sched:sched_switch: prev_pid=1\n" FRAMES "app 1 1.1: sched:sched_wakeup: pid=2\n" FRAMES);
    cr_assert_str_eq(imported.folded, "app;main;leaf 1\n");
    assert_has(imported.notes, "sched:sched_switch, was read. Left out 1 of other types, such as sched:sched_wakeup");
}

Test(perf_script, names_are_kept_whole)
{
    const char *text = "dd 1 1.0: 1 cycles:\n\t1 ptr::operator->() const+0x4 (/opt/my app (deleted))\n"
                       "\t2 [unknown] (/lib/libz.so)\n\t3 (anonymous namespace)::run(int) (inlined)\n";
    cr_assert_str_eq(read_text(text).folded,
                     "dd;(anonymous namespace)::run(int);[libz.so];ptr::operator->() const 1\n");
}

Test(perf_script, half_demangled_rust_is_finished)
{
    const char *text = "app 1 1.0: 1 cycles:\n\t1 _$LT$a..B$u20$as$u20$C$GT$::run::h0123456789abcdef (/bin/app)\n";
    cr_assert_str_eq(read_text(text).folded, "app;<a::B as C>::run 1\n");
}

Test(perf_script, frames_of_a_damaged_header_go_to_no_other_sample)
{
    struct imported imported = read_text("app 1 1.0: 5 cycles:\n" FRAMES "app 1 1.?\n" FRAMES);
    cr_assert_str_eq(imported.folded, "app;main;leaf 5\n");
    assert_has(imported.notes, "line 5:");
    assert_has(imported.notes, "line 7:");
}

Test(perf_script, a_sample_with_no_call_chain_keeps_its_frame)
{
    const char *const *lines = ARGV("              dd  4100   100.000100:      563e6cedc341 burn\n",
                                    "              dd   100.000100:            401136 burn+0x4\n", //
                                    "              dd                0           401136 burn\n",   //
                                    "              dd            401136 burn (/bin/dd)               0 4K N/A\n",
                                    "dd 4100 100.000100: 563e6cedc341 burn\n");
    for (; *lines; lines++)
        cr_assert_str_eq(read_text(scratch_format("%s%s", *lines, *lines)).folded, "dd;burn 2\n", "%s", *lines);
}

Test(perf_script, a_short_chain_is_not_outvoted_by_lines_that_end_in_numbers)
{
    cr_assert_str_eq(read_text("app  4100         40 \n\t            1190 work\n ilen: 8\n").folded, "app;work 40\n");
}

Test(perf_script, the_data_of_a_fault_or_a_tracepoint_is_not_its_frame)
{
    cr_assert_str_eq(
        read_text("    tmux: server page-faults:           404040 table (/bin/t)           401136 fill (/bin/t)\n")
            .folded,
        "tmux: server;fill 1\n");
    cr_assert_str_eq(
        read_text("             app   100.000100: raw:enter: NR 1 (0, 7f)     7f9289c65f86 write\n").folded,
        "app;write 1\n");
    assert_refused("             app  4100 which_clock: 0x00000002     7f9289c65f86 write\n",
                   "cannot be told from the name");
    assert_refused(" ilen: 6\n ilen: 8\n", "no ip column");
    assert_has(read_text("             app  4100   100.000100: \n").notes, "no frames");
}

Test(perf_script, frames_keep_their_source_lines_and_inlined_ones_their_module)
{
    struct imported imported = read_text("app  4100  100.000100:       1000 cpu-clock: \n"
                                         "\t            1190 step+0x10\n  lib/step.h:2 (inlined)\n"
                                         "\t            1190 work+0x10 (/opt/app)\n  app.c:4\n"
                                         "\t            1070 main+0x20 (/opt/app)\n  app[1070]\n\n");
    cr_assert_str_empty(imported.notes);
    cr_assert_str_eq(imported.places, "app  :0\nmain /opt/app :0\nwork /opt/app app.c:4\nstep /opt/app lib/step.h:2\n");
}

static const char *speedscope(const char *profiles)
{
    char *text = (char *)scratch_format("{'profiles':[%s],'shared':{'frames':[{'name':'a'},{'name':'b'}]}}", profiles);
    for (char *quote; (quote = strchr(text, '\''));)
        *quote = '"';
    return text;
}

#define SAMPLED(unit, rest) "{'type':'sampled','unit':'" unit "'," rest "}"
#define EVENTED(events) "{'type':'evented','unit':'milliseconds','events':[" events "]}"
#define EVENT(type, frame, at) "{'type':'" #type "','frame':" #frame ",'at':" #at "}"

Test(speedscope_input, adds_profiles_up_in_the_first_ones_unit)
{
    struct imported imported =
        read_text(speedscope(EVENTED(EVENT(O, 0, 1) "," EVENT(O, 1, 2.5) "," EVENT(C, 1, 4) "," EVENT(C, 0, 4)) "," //
                             SAMPLED("seconds", "'samples':[[0,1]],'weights':[2]") ","                              //
                             SAMPLED("bytes", "'samples':[[1]],'weights':[9]")));
    cr_assert_str_eq(imported.folded, "a 1.5\na;b 2001.5\n");
    cr_assert(imported.ns_per_weight == 1e6 && imported.thread_count == 2 && imported.first_ns == 2500000);
    assert_has(imported.notes, "Left out the profiles in bytes");
}

Test(speedscope_input, an_invalid_file_is_refused_with_the_cause)
{
    assert_refused(speedscope(SAMPLED("none", "'samples':[[2]],'weights':[1]")), "uses frame 2");
    assert_refused(speedscope(SAMPLED("none", "'samples':[[0]],'weights':[]")), "1 samples but 0 weights");
    assert_refused(speedscope(SAMPLED("none", "'samples':[[0]],'weights':[-1]")), "negative");
    assert_refused(speedscope(SAMPLED("miles", "'samples':[]")), "'miles'");
    assert_refused(speedscope(EVENTED(EVENT(O, 0, 2) "," EVENT(C, 0, 1))), "event 2 is earlier");
    assert_refused(speedscope(EVENTED(EVENT(C, 0, 1))), "none is open");
    assert_refused(speedscope(EVENTED(EVENT(O, 1, 1))), "'b' is never closed");
    assert_refused("{\"profiles\":[{\"type\"", "cut short");
    assert_refused("{\"profiles\":\n[\n{\"name\":oops}]}", "line 3");
}

Test(pprof_input, reads_the_last_type_of_what_go_writes)
{
    require_program("go");
    /* go tool pprof converts this, the text form of a heap profile, with its own encoder. */
    const char *heap = scratch_write("heap.txt", "heap profile: 3: 700 [3: 700] @ heap/1\n"
                                                 "1: 100 [1: 100] @ 0x2001 0x1001\n2: 600 [2: 600] @ 0x3001 0x1001\n");
    const char *path = scratch_path("heap.pb.gz");
    struct outcome outcome =
        process_run(ARGV("go", "tool", "pprof", "-symbolize=none", "-proto", "-output", path, heap));
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    struct imported imported = read_file(path);
    cr_assert_str_eq(imported.folded, "0x1000;0x2000 100\n0x1000;0x3000 600\n");
    cr_assert_str_eq(imported.unit, "bytes");
}
