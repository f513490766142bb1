/* The conventions of `perf report -g folded`, `austin --full` and .cpuprofile. */
#include "imported.h"
#include "support/scratch.h"

#define HEADING(samples, titles) \
    "# Samples: " samples "  of event 'cycles:u'\n# Event count (approx.): 8000\n#\n# " titles "\n# ........\n#\n"

Test(perf_report, a_sample_counts_once_though_it_is_listed_under_each_caller)
{
    struct imported imported = read_text(HEADING("8", "Children      Self  Command  Shared Object  Symbol") //
                                         "   100.00%    25.00%  my app   app            [.] main\n"
                                         "50.00% main;f\n25.00% main\n25.00% main;f;f\n"
                                         "    75.00%    75.00%  my app   libf.so        [.] f\n"
                                         "50.00% main;f\n25.00% main;f;f\n");
    cr_assert_str_eq(imported.folded, "my app;main 2000\nmy app;main;f 4000\nmy app;main;f;f 2000\n");
    cr_assert_str_empty(imported.notes);
    assert_has(imported.places, "f libf.so :0\n");
}

Test(perf_report, chains_that_perf_left_out_for_being_rare_keep_their_weight)
{
#define ENTRIES(value) "    90.00%  app  app  [.] f\n" value " f;main\n    10.00%  app  app  [.] g\n"
#define TITLES "Overhead  Command  Shared Object  Symbol"
    struct imported periods = read_text(HEADING("10", TITLES) ENTRIES("6400"));
    cr_assert_str_eq(periods.folded, "app;[truncated];f 800\napp;[truncated];g 800\napp;main;f 6400\n");
    cr_assert_str_eq(periods.unit, "cycles:u");
    assert_has(periods.notes, "20.0% of its samples");
    cr_assert_str_eq(read_text(HEADING("10", TITLES) ENTRIES("8")).folded, "[truncated] 2\napp;main;f 8\n");
    cr_assert_str_eq(read_text(HEADING("4K", TITLES) ENTRIES("7200")).unit, "cycles:u");

    struct imported two = read_text(HEADING("10", TITLES) ENTRIES("80.00%") HEADING("10", TITLES) ENTRIES("80.00%"));
    cr_assert_eq(two.total, 8000);
    assert_has(two.notes, "Only the first event type");
    assert_refused(ENTRIES("80.00%") ENTRIES("80.00%"), "more than 100%");
}

Test(perf_report, what_cannot_be_told_is_refused)
{
    assert_refused(HEADING("8", "Overhead  Command") "   100.00%  app\n8 a;b\n", "which end");
    assert_refused("# Samples: 8  of events 'anon group { a, b }'\n    50.00%  50.00%  app\n", "several events");
    assert_refused("    90.00%    10.00%  app  a.so  [.] f\n10.00% main;f\n80.00% f;f\n", "more than once");
}

Test(austin_input, keeps_times_states_threads_and_places)
{
    struct imported imported = read_text("# austin: 3.7.0\n# interval: 5000\n# mode: full\n\n"
                                         "P7;T0:7;/a:b/m.py:<module>:5;/a:b/m.py:A.f:4 5000,0,-4096\n"
                                         "P7;T8;/a:b/m.py:<module>:5;x.cc:ns::g:9;:GC: 6000,1,0\nP7;T0:7 1,2\n");
    cr_assert_str_eq(imported.folded, "<module> (m.py:5);A.f (m.py:4) 5000\n"
                                      "<module> (m.py:5);ns::g (x.cc:9);[gc];[sleeping] 6000\n");
    cr_assert(imported.ns_per_weight == 1000 && imported.rate_hz == 200 && imported.thread_count == 2);
    assert_has(imported.places, "A.f  /a:b/m.py:4\n");
    assert_has(imported.notes, "line 7:");
}

static const char *cpuprofile(const char *rest)
{
    char *text = (char *)scratch_format(
        "{'nodes':[{'id':3,'callFrame':{'functionName':'f','url':'file:///b/x.js','lineNumber':0}},"
        "{'id':1,'callFrame':{'functionName':'(root)'},'children':[2]},"
        "{'id':2,'callFrame':{'functionName':'','url':'file:///a/y.js','lineNumber':6},'children':[3]}],"
        "'startTime':1000%s}",
        rest);
    for (char *quote; (quote = strchr(text, '\''));)
        *quote = '"';
    return text;
}

Test(cpuprofile_input, weighs_each_sample_by_its_time_and_keeps_places)
{
    struct imported imported = read_text(cpuprofile(",'samples':[3,2,3,3],'timeDeltas':[10,20,-5,35]"));
    cr_assert_str_eq(imported.folded, "(anonymous) 20000\n(anonymous);f 40000\n");
    cr_assert(imported.ns_per_weight == 1 && imported.first_ns == 1010000);
    assert_has(imported.places, "f  /b/x.js:");
}

Test(cpuprofile_input, an_invalid_file_is_refused_with_the_cause)
{
    assert_refused(cpuprofile(""), "no \"samples\"");
    assert_refused(cpuprofile(",'samples':[3],'timeDeltas':[]"), "1 samples but 0 timeDeltas");
    assert_refused(cpuprofile(",'samples':[9],'timeDeltas':[1]"), "a node that it lacks");
    assert_refused("{\"nodes\":[{\"id\":1,\"callFrame\":{},\"children\":[1]}],\"samples\":[1],\"timeDeltas\":[1]}",
                   "its own ancestor");
}
