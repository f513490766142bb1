#include "saved.h"

TestSuite(query, .init = enter_scratch);

#define QUERY perfspy_path(), "query"
#define WORKER "'=worker\\x1b\\xff"

Test(query, views_answer_the_common_questions)
{
    static const char *const cases[][2] = {
        {"SELECT name, self, total, total_ms FROM hot_function",
         "name,self,total,total_ms\nsort,4.0,6.5,65.0\ncopy,2.5,2.5,25.0\nmain,1.0,7.5,75.0\n"},
        {"SELECT thread, state, leaf, waits_for FROM thread_sample WHERE tid = 7",
         "thread,state,leaf,waits_for\nui,sleeping,main,gil\n"},
        {"SELECT path FROM call_path WHERE leaf = 'copy'", "path\n\"main;sort;sort;copy\"\n"},
        {"SELECT name, weight FROM sample JOIN held_lock USING (lock_set_id) ORDER BY 1",
         "name,weight\ng_cache,4\ngil,4\n"},
        {"SELECT dur FROM slice WHERE name = 'gil' ORDER BY dur DESC", "dur\n60000000\n23000000\n"},
        {"SELECT lock, thread, leaf, waited_ms, waiters FROM hold WHERE waited_ms > 0",
         "lock,thread,leaf,waited_ms,waiters\ngil," WORKER ",sort,18.0,ui\n"},
    };
    const char *path = save_shop("shop.perfspy");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_assert_str_eq(query_csv(path, cases[i][0]), cases[i][1]);
}

Test(query, views_keep_namesakes_apart_and_one_function_whole)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, false);
    profile_add_thread(&profile, &(struct thread){0});
    static const char *const places[][2] = {{"init", "/s/a.c"}, {"init", "/s/b.c"}, {"get", "/s/x.h"}, {"get", ""}};
    for (uint32_t i = 0; i < COUNT_OF(places); i++) {
        struct frame frame = {.name = profile_add_string(&profile, places[i][0]),
                              .module = profile_add_string(&profile, "/bin/shop"),
                              .file = profile_add_string(&profile, places[i][1]),
                              .function_line = *places[i][1] ? 3 : 0};
        uint32_t stack = profile_add_stack(&profile, STACK_EMPTY, profile_add_frame(&profile, &frame));
        profile_add_sample(&profile, &(struct sample){.weight = i + 1, .stack = stack});
    }
    FILE *stream = fopen("a.perfspy", "we");
    cr_assert(stream && !profile_file_write(&profile, stream) && fclose(stream) == 0);
    const char *hot = "SELECT name || ' ' || file || ' ' || self AS f FROM hot_function";
    cr_assert_str_eq(query_csv("a.perfspy", hot), "f\nget /s/x.h 7\ninit /s/b.c 2\ninit /s/a.c 1\n");
    cr_assert_str_eq(query_csv("a.perfspy", "SELECT DISTINCT leaf FROM thread_sample ORDER BY 1"),
                     "leaf\nget\ninit (a.c)\ninit (b.c)\n");
}

Test(query, rows_are_a_table_json_or_csv_and_names_are_harmless_in_each)
{
    const char *path = save_shop("shop.perfspy"), *sql = "SELECT name, -tid AS n, NULL AS n FROM thread";
    cr_assert_str_eq(run(QUERY, path, sql).out, "name              n  n_2\n"
                                                "ui               -7     \n"
                                                "=worker\\x1b\\xff  -8     \n");
    cr_assert_str_eq(run(QUERY, path, sql, "--json").out,
                     "[\n  {\"name\": \"ui\", \"n\": -7, \"n_2\": null},\n"
                     "  {\"name\": \"=worker\\\\x1b\\\\xff\", \"n\": -8, \"n_2\": null}\n]\n");
    cr_assert_str_eq(query_csv(path, sql), "name,n,n_2\nui,-7,\n" WORKER ",-8,\n");
    cr_assert_str_eq(query_csv(path, "SELECT ' @a,\"b' AS x, x'410042' AS y"), "x,y\n\"' @a,\"\"b\",A\\x00B\n");
    cr_assert_str_eq(run(QUERY, path, "SELECT * FROM json_each('[]')", "--json").out, "[]\n");
}

Test(query, nothing_can_be_changed_or_written)
{
    static const char *const attempts[] = {"DELETE FROM sample",      "ATTACH 'other.db' AS other",
                                           "VACUUM INTO 'copy.db'",   "CREATE TEMP TABLE t (x)",
                                           "PRAGMA user_version = 9", "SELECT 1; DROP TABLE note"};
    const char *path = save_shop("shop.perfspy");
    for (size_t i = 0; i < COUNT_OF(attempts); i++)
        assert_outcome(run(QUERY, path, attempts[i]), 2, "the query ");
    assert_outcome(run(QUERY, path, "SELECT load_extension('none')"), 1, "not authorized");
    cr_assert_str_eq(list_scratch(), "shop.perfspy\n");
    command_run(ARGV("cmp", path, save_shop("fresh.perfspy")));
}

Test(query, a_mistake_is_answered_with_the_tables_and_views)
{
    struct outcome outcome = run(QUERY, save_shop("shop.perfspy"), "SELECT * FROM slices");
    assert_outcome(outcome, 1, "no such table: slices");
    assert_contains(outcome.err, "waiter, slice, args, flow, counter, heap_change.");
    assert_contains(outcome.err, "hot_function");
    assert_contains(query_csv("shop.perfspy", "PRAGMA table_info(hold)"), "waited_ms");
    assert_outcome(run(QUERY, "shop.perfspy"), 2, "needs a file and a query");
}

Test(query, the_views_in_a_file_are_never_run)
{
    alter(save_shop("shop.perfspy"), "DROP VIEW hold; CREATE VIEW hold AS SELECT 1");
    cr_assert_str_eq(query_csv("shop.perfspy", "SELECT count(*) AS n FROM hold"), "n\n3\n");
    assert_outcome(run(QUERY, "shop.perfspy", "SELECT * FROM main.hold"), 1, "prohibited");
}

Test(query, other_formats_can_be_queried_too)
{
    const char *path = scratch_write("stacks.folded", "main;work 3\nmain 1\n");
    cr_assert_str_eq(query_csv(path, "SELECT name, self, total FROM hot_function"),
                     "name,self,total\nwork,3,3\nmain,1,4\n");
}

static size_t count_saved_holds(const char *const *options)
{
    json_t *result =
        parse_json(command_run(command_join(ARGV(perfspy_path(), "locks", "shop.perfspy", "--json"), options)));
    size_t count = json_array_size(json_object_get(result, "holds"));
    json_decref(result);
    return count;
}

Test(query, locks_lists_the_holds_of_a_file_that_its_options_ask_for)
{
    struct outcome outcome = run(perfspy_path(), "locks", save_shop("shop.perfspy"));
    assert_outcome(outcome, 0, "2 more holds");
    assert_contains(outcome.out, "GIL held for 23.0 ms");
    cr_assert_eq(count_saved_holds(ARGV("--uncontended")), 3);
    cr_assert_eq(count_saved_holds(ARGV("--uncontended", "--gil")), 2);
    cr_assert_eq(count_saved_holds(ARGV("--uncontended", "--threshold", "50ms")), 1);
    assert_outcome(run(perfspy_path(), "locks", "shop.perfspy", "--lock", "cache"), 1, "It has: gil g_cache");
    assert_outcome(run(perfspy_path(), "locks", "shop.perfspy", "--pid", "1"), 2, "not both");
}

Test(query, spans_are_slices_beside_the_holds_and_views_nest_them)
{
    static const char *const cases[][2] = {
        {"SELECT (SELECT count(*) FROM hold) AS holds, count(*) AS n FROM slice WHERE category = 'lock'",
         "holds,n\n3,4\n"},
        {"SELECT name, depth, parent, self_ms FROM span",
         "name,depth,parent,self_ms\ndraw,1,frame,5.0\nclick,2,draw,0.0\nframe,0,,15.0\nframe,0,,1.0\n"},
        {"SELECT name, count, self_ms, total_ms, open FROM span_total",
         "name,count,self_ms,total_ms,open\nframe,2,16.0,21.0,1\ndraw,1,5.0,5.0,0\n"},
        {"SELECT name, key, typeof(value) AS t FROM slice JOIN args USING (arg_set_id) ORDER BY args.id",
         "name,key,t\ndraw,row,integer\ndraw,user,text\ndraw,row,real\n"},
        {"SELECT phase, tid FROM flow JOIN thread USING (utid)", "phase,tid\nstart,7\nend,8\n"},
        {"SELECT name, value, pid FROM counter", "name,value,pid\nqueue,3,7\nqueue,-0.5,7\n"},
    };
    const char *path = save_busy_shop("shop.perfspy");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_assert_str_eq(query_csv(path, cases[i][0]), cases[i][1]);
}

Test(query, a_file_of_version_2_has_every_view)
{
    CLEANUP(profile_deinit) struct profile shop;
    busy_shop_init(&shop);
    const char *const views[] = {"hot_function", "thread_sample", "hold",      "hold_waiter",    "span",
                                 "span_total",   "call_path",     "held_lock", "frame_function", "location"};
    const char *new = save(&shop, "shop.perfspy");
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        const char *sql = scratch_format("SELECT * FROM %s", views[i]), *rows = query_csv(SAMPLE_OF_VERSION(2), sql);
        cr_assert_str_not_empty(strchr(rows, '\n') + 1);
        cr_assert_str_eq(rows, query_csv(new, sql));
    }
}

Test(query, report_and_render_show_a_files_events_and_title)
{
    const char *path = save_busy_shop("shop.perfspy"), *text = run(perfspy_path(), "report", path).out;
    assert_contains(text,
                    "2      16.000      21.000     1.000    20.000    20.000    20.000          -  frame (1 open)");
    assert_contains(text, "-4.1 kB  draw");
    assert_contains(text, "-0.5            3         -0.5  queue");
    assert_contains(text, "9 events were lost");
    json_t *report = parse_json(run(perfspy_path(), "report", path, "--json").out);
    json_t *draw =
        parse_json("{\"name\": \"draw\", \"count\": 1, \"self_ms\": 5.0, \"total_ms\": 5.0, \"median_ms\": 5.0, "
                   "\"p90_ms\": 5.0, \"p99_ms\": 5.0, \"max_ms\": 5.0, \"memory_bytes\": -4096, "
                   "\"has_memory\": true, \"open\": 0}");
    cr_assert(json_equal(json_array_get(json_object_get(report, "spans"), 1), draw));
    json_decref(report);
    json_decref(draw);
    assert_contains(run(perfspy_path(), "render", path, "-f", "flamegraph", "-o", "-").out, "<title>Rush hour");
    assert_outcome(run(perfspy_path(), "report", path, "--span", "frame", "--slower-than", "16ms"), 0, "1 of 2 spans");
}
