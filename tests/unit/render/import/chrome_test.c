/* Chrome traces, as other tools write them. In the texts here, ' stands for ". */
#include "base/memory.h"
#include "imported.h"
#include "render/import/import.h"
#include "support/command.h"
#include "support/process.h"
#include "support/scratch.h"

static const char *json(const char *text)
{
    char *copy = scratch_own(must_strdup(text));
    for (char *quote = copy; (quote = strchr(quote, '\''));)
        *quote = '"';
    return copy;
}

static void assert_events(const char *text, const char *expected)
{
    CLEANUP(profile_deinit) struct profile profile;
    cr_assert_null(import_profile(write_bytes(json(text), strlen(text)), false, &profile));
    const char *events = events_text(&profile);
    cr_assert_str_eq(events, expected, "%s", events);
}

Test(chrome, unsorted_spans_become_stacks_weighed_by_self_time)
{
    struct imported imported = read_text(json(
        "{'other':[1],'traceEvents':[{'ph':'E','ts':1700000000000100},{'ph':'X','name':'b','ts':1700000000000010,'dur':"
        "40},"
        "{'ph':'X','name':'c','ts':1700000000000040,'dur':'40'},{'ph':'X','name':'d','ts':1700000000000020,'dur':0.5},"
        "{'ph':'B','name':'a','ts':1700000000000000},{'ph':'b','name':'io','id':1,'ts':1700000000000000},"
        "{'ph':'e','name':'io','id':1,'ts':1700000000000007}]}"));
    cr_assert_str_eq(imported.folded, "[async];io 7000\na 30000\na;b 39500\na;b;d 500\na;c 40000\n", "%s",
                     imported.folded);
    cr_assert_eq(imported.ns_per_weight, 1);
    assert_has(imported.notes, "self time");
}

Test(chrome, spans_with_equal_times_nest_as_the_writer_orders_the_others)
{
    const char *a = "{'ph':'X','name':'a','ts':0,'dur':9}", *b = "{'ph':'X','name':'b','ts':1,'dur':1}";
    const char *c = "{'ph':'X','name':'c','ts':1,'dur':1}";
    cr_assert_str_eq(read_text(json(scratch_format("[%s,%s,%s]", a, b, c))).folded, "a 8000\na;b;c 1000\n");
    cr_assert_str_eq(read_text(json(scratch_format("[%s,%s,%s]", c, b, a))).folded, "a 8000\na;b;c 1000\n");
}

Test(chrome, each_phase_becomes_a_span_a_flow_or_a_counter)
{
    assert_events(
        "[{'ph':'B','name':'load','cat':'io','pid':'7','tid':'GPU','ts':1.5,'args':{'n':9007199254740993,'ok':false}},"
        "{'ph':'E','pid':7,'tid':'GPU','ts':3,'args':{'ok':true,'at':{'x':[0.5]}}},"
        "{'ph':'I','name':'tick','pid':7,'tid':8,'ts':2,'args':{'r':1.0}},"
        "{'ph':'C','name':'heap','pid':7,'ts':2,'args':{'used':1,'free':'2.5'}},"
        "{'ph':'C','name':'depth','pid':7,'ts':2,'args':{'value':3}},"
        "{'ph':'s','name':'job','pid':7,'tid':8,'ts':1,'id':'0x10'},{'ph':'t','name':'job','pid':7,'tid':8,'ts':2,'id':"
        "16},"
        "{'ph':'f','name':'job','pid':7,'tid':8,'ts':3,'id':'16'},"
        "{'ph':'X','name':'post','pid':7,'tid':8,'ts':8,'dur':1,'bind_id':'0x2','flow_out':true},"
        "{'ph':'b','name':'get','pid':7,'tid':8,'ts':1,'id2':{'local':'0x1'}},"
        "{'ph':'n','name':'dns','pid':7,'tid':8,'ts':2,'id2':{'local':'0x1'}},"
        "{'ph':'e','name':'get','pid':7,'tid':9,'ts':4,'id2':{'local':'0x1'}},"
        "{'ph':'S','name':'old','pid':7,'tid':8,'ts':2,'id':1},{'ph':'F','name':'old','pid':7,'tid':8,'ts':5,'id':1},"
        "{'ph':'M','name':'thread_name','pid':7,'tid':8,'args':{'name':'main'}}]",
        "counter 7 2000 1 heap.used/\ncounter 7 2000 2.5 heap.free/\ncounter 7 2000 3 depth/\n"
        "flow 7/8:main 1000 s 16 job/\nflow 7/8:main 2000 t 16 job/\nflow 7/8:main 3000 f 16 job/\n"
        "flow 7/8:main 8000 s 2 [flow]/\n"
        "instant 7/8:main 2000+0 task 1 dns/\ninstant 7/8:main 2000+0 tick/ r~1\n"
        "span 7/8388608:GPU 1500+1500 load/io n=9007199254740993 ok='true' at='{\"x\":[0.5]}'\n"
        "span 7/8:main 1000+3000 task 1 get/\nspan 7/8:main 2000+3000 task 2 old/\nspan 7/8:main 8000+1000 post/\n");
}

Test(chrome, unbalanced_and_unknown_events_are_counted)
{
    const char *text = "[{'ph':'E','ts':0},{'ph':'B','name':'main','ts':1},{'ph':'B','name':'try','ts':2},"
                       "{'ph':'B','name':'thrown','ts':3},{'ph':'E','name':'try','ts':5},{'ph':'X','name':'x','ts':8},"
                       "{'ph':'O','ts':9},{'ph':'O'},{'ph':'X','ts':-1,'dur':1},7,{'ph':'s','ts':10},{}]";
    assert_events(text, "span 0/0 1000+9000 open main/\nspan 0/0 2000+3000 try/\nspan 0/0 3000+2000 open thrown/\n"
                        "span 0/0 8000+2000 open x/\n");
    const char *notes = read_text(json(text)).notes;
    const char *const *parts = ARGV("around them: 3 in", "no beginning: 1 in", "'O', which perfspy does not know: 2 in",
                                    "out of range: 1 in", "\"ph\": 1 in", "no id: 1 in");
    for (; *parts; parts++)
        assert_has(notes, *parts);
}

Test(chrome, a_trace_that_is_cut_anywhere_keeps_its_whole_events)
{
    const char *first = "{'ph':'X','name':'a','ts':0,'dur':1}";
    const char *rest = ",\n{'ph':'i','name':'线\\u00e9','ts':-1.5e1,'args':{'a':[true,null]}},";
    for (const char *const *opening = ARGV("[", "{'traceEvents':["); *opening; opening++) {
        for (int size = 0; size <= (int)strlen(rest); size++) {
            struct imported imported = read_text(json(scratch_format("%s%s%.*s", *opening, first, size, rest)));
            cr_assert_str_eq(imported.folded, "a 1000\n");
            assert_has(imported.notes, "without closing");
        }
    }
    cr_assert_null(strstr(read_text(json(scratch_format("[%s,]", first))).notes, "without closing"));
    assert_refused(json(scratch_format("[%s,\n{'ph':x}]", first)), "line 2: invalid JSON");
    assert_refused(json("[{'a':1}]"), "not Speedscope's or a Chrome trace");
}

Test(chrome, samples_come_from_stack_frames_and_from_v8)
{
    const char *frames = "'stackFrames':{'2':{'name':'leaf','parent':1.0},'1':{'name':'main'}}";
    struct imported imported = read_text(json(scratch_format(
        "{'samples':[{'tid':8,'ts':5,'sf':1,'weight':3}],'traceEvents':[{'ph':'P','pid':7,'tid':8,'ts':1,'sf':'2'},"
        "{'ph':'X','name':'span','pid':7,'tid':8,'ts':0,'dur':9}],%s}",
        frames)));
    cr_assert_str_eq(imported.folded, "main 3\nmain;leaf 1\n");
    cr_assert(imported.thread_count == 1 && imported.ns_per_weight == 0);
    assert_refused(json("{'traceEvents':[{'ph':'P','ts':1,'sf':1}],'stackFrames':{'1':{'parent':1}}}"), "own ancestor");

    imported = read_text(json(
        "[{'ph':'P','name':'Profile','id':'0x1','pid':7,'tid':7,'ts':0,'args':{'data':{'startTime':50}}},"
        "{'ph':'P','name':'ProfileChunk','id':'0x1','pid':7,'tid':9,'ts':99,'args':{'data':{'timeDeltas':[10,-2,7],"
        "'cpuProfile':{'samples':[2,2,3],'nodes':[{'id':1,'callFrame':{'functionName':'(root)'}},"
        "{'id':2,'parent':1,'callFrame':{'functionName':'f'}},{'id':3,'parent':2,'callFrame':{}}]}}}}]"));
    cr_assert_str_eq(imported.folded, "f 10000\nf;(anonymous) 5000\n");
    cr_assert(imported.first_thread.tid == 7 && imported.first_ns == 60000);
}

Test(real_tools, clang_time_trace_adds_up_to_its_outermost_span)
{
    require_program("clang");
    const char *source = "int twice(int x) { return 2 * x; }";
    command_run(ARGV("clang", "-ftime-trace", "-ftime-trace-granularity=0", "-x", "c", "-c",
                     write_bytes(source, strlen(source)), "-o", scratch_path("a.o")));
    CLEANUP(profile_deinit) struct profile profile;
    cr_assert_null(import_profile(scratch_path("a.json"), true, &profile));
    double whole_ns = 0;
    ARRAY_EACH(span, &profile.spans) {
        if (strcmp(profile_string(&profile, span->label.name), "ExecuteCompiler") == 0)
            whole_ns = (double)span->duration_ns;
    }
    cr_assert_float_eq(profile_total_weight(&profile), whole_ns, whole_ns / 100);
    struct imported imported = read_file(scratch_path("a.json"));
    assert_has(imported.folded, "ExecuteCompiler;Backend");
    assert_has(imported.notes, "\"Total\" rows");
}

Test(real_tools, node_trace_events_are_read_with_every_call)
{
    require_program("node");
    const char *path = scratch_path("node.json");
    command_run(ARGV("node", "--trace-event-categories", "node.fs.sync,node.console", "--trace-event-file-pattern",
                     path, "-e",
                     "console.time('t'); for (let i = 0; i < 5; i++) fs.accessSync('/'); console.timeEnd('t')"));
    CLEANUP(profile_deinit) struct profile profile;
    cr_assert_null(import_profile(path, true, &profile));
    int calls = 0;
    ARRAY_EACH(span, &profile.spans) {
        calls += strcmp(profile_string(&profile, span->label.name), "fs.sync.access") == 0 && !span->is_open;
    }
    cr_assert_eq(calls, 5);
    assert_has(read_file(path).folded, "[async];time::t ");
}

Test(chrome, a_beginning_and_an_end_with_very_many_arguments_are_joined_promptly, .timeout = 30)
{
    enum {
        COUNT = 300000
    };
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    for (const char *phase = "BE"; *phase; phase++) {
        fprintf(stream, "%c{'ph':'%c','name':'a','ts':1,'args':{'both':0", *phase == 'B' ? '[' : ',', *phase);
        for (int i = 0; i < COUNT; i++)
            fprintf(stream, ",'%c%d':0", *phase, i);
        fputs("}}", stream);
    }
    fputc(']', stream);
    fclose(stream);

    CLEANUP(profile_deinit) struct profile profile;
    cr_assert_null(import_profile(write_bytes(json(text), size), false, &profile));
    cr_assert_eq(profile.spans.items[0].label.argument_count, 2 * COUNT + 1);
}
