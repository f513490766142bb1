#include <signal.h>

#include "answers.h"

TestSuite(launch, .init = enter_scratch, .timeout = 60);

#define ARGUMENT(span, key) \
    "(SELECT value FROM args JOIN slice USING (arg_set_id) WHERE name = '" span "' AND key = '" key "')"

static void assert_spans_match_the_clock(void)
{
    assert_answer("SELECT ts BETWEEN " ARGUMENT("timed", "before") " AND " ARGUMENT(
                      "timed", "first") ", "
                                        "ts + dur BETWEEN " ARGUMENT(
                                            "timed", "last") " AND (SELECT ts FROM slice WHERE name = 'after timed') "
                                                             "FROM slice WHERE name = 'timed'",
                  "1,1");
}

/* Each with its thread, whether it is open, and the innermost span around it. */
static void assert_story_is_told(void)
{
    assert_answer(
        "SELECT slice.name, thread.name, is_open, (SELECT name FROM slice AS outer WHERE utid = slice.utid AND "
        "ts < slice.ts AND ts + dur >= slice.ts + slice.dur ORDER BY ts DESC) "
        "FROM slice JOIN thread USING (utid) WHERE slice.name != 'in child' ORDER BY ts",
        "main,span_story,1,\ntimed,span_story,0,main\nafter timed,span_story,0,main\n"
        "described,span_story,0,main\nwordy,span_story,0,described\ngrow,span_story,0,main\n"
        "unmeasured,span_story,0,grow\nconsume,consumer,0,\nabandoned,consumer,1,\nblink,brief,0,\n"
        "fatal,span_story,1,main");
}

TestEachBackend(launch, keeps_every_event_of_a_short_program_that_forks_and_crashes)
{
    struct outcome outcome = run(RECORD, "--backend", backend_selected(), "-r", "1000", "-s", "-o", RECORDING, "--",
                                 workload_path("span_story"));
    assert_outcome(outcome, 128 + SIGABRT, "Events with an empty name are left out");
    assert_story_is_told();
    assert_spans_match_the_clock();
    assert_answer("SELECT category, key, iif(typeof(value) = 'text', substr(value, -9), value) "
                  "FROM slice JOIN args USING (arg_set_id) WHERE name IN ('described', 'wordy') ORDER BY ts, key",
                  "io,limit,inf\nio,path,/etc/motd\nio,ratio,0.25\nio,size,-5\n"
                  ",[omitted],1\n,a,xxxxxx...\n,b,xxxxxx...\n,c,xxxxxx...");
    assert_answer("SELECT name, round(memory_bytes / 2e6) FROM slice WHERE memory_bytes IS NOT NULL", "grow,10.0");
    assert_answer("SELECT value, category FROM counter WHERE name = 'depth' ORDER BY ts", "1.5,\n4,queue");
    assert_answer("SELECT phase, thread.name FROM flow JOIN thread USING (utid) WHERE flow.name = 'job' ORDER BY ts",
                  "start,span_story\nstep,consumer\nend,span_story");
    /* The child has a span of its own, a span ends with its thread, and samples are of the same thread as spans. */
    assert_answer(
        "SELECT (SELECT count(DISTINCT pid) FROM slice JOIN thread USING (utid) WHERE slice.name IN ('main', 'in "
        "child')), "
        "(SELECT ts + dur FROM slice WHERE name = 'abandoned') < (SELECT ts FROM slice WHERE name = 'blink'), "
        "EXISTS (SELECT * FROM sample JOIN slice USING (utid) WHERE name = 'consume')",
        "2,1,1");
}

Test(launch, follows_an_exec_and_leaves_out_other_threads_and_children)
{
    run(RECORD, "--thread", "span_*", "-o", RECORDING, "--", "env", workload_path("span_story"));
    assert_answer("SELECT slice.name, process_name FROM slice JOIN thread USING (utid) "
                  "WHERE slice.name IN ('main', 'consume', 'blink', 'in child') AND thread.name = 'span_story'",
                  "main,span_story");
    assert_answer("SELECT count(*) FROM slice WHERE name IN ('consume', 'blink', 'in child')", "0");
}

Test(launch, survives_a_buffer_that_is_overwritten_or_shrunk)
{
    struct outcome outcome = run(RECORD, "-o", RECORDING, "--", workload_path("span_scribbler"), "1");
    assert_outcome(outcome, 0, "damaged events, which are counted as lost");
    assert_contains(outcome.err, "its buffer is not of a kind that this perfspy knows");
    assert_answer(
        "SELECT sum(name = 'sound'), sum(name = 'inner') > 0, sum(name = '' OR dur < 0 OR ts < start_ns OR "
        "ts + dur > start_ns + duration_ns) FROM slice, (SELECT ts AS start_ns, dur AS duration_ns FROM profile)",
        "1,1,0");
}
