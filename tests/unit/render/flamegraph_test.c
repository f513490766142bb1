#include <criterion/criterion.h>
#include <string.h>

#include "render/writers.h"
#include "rendering.h"

static void require_xmllint(void)
{
    require_program("xmllint");
}

TestSuite(flamegraph, .init = require_xmllint);

/* The browser script knows these weights, which add up to 1,000. */
static void shop_init(struct profile *profile)
{
    sketch_init(profile);
    sketch_sample(profile, "main", 50);
    sketch_sample(profile, "main|serve|parse", 100);
    sketch_sample(profile, "main|serve|parse|parse_value|parse", 200);
    sketch_sample(profile, "main|serve|reply|inline:encode", 150);
    sketch_sample(profile, "main|serve|reply|lib:write|kernel:sys_write", 50);
    sketch_sample(profile, "main|load|parse", 100);
    sketch_sample(profile, "main|load|jit:a_function_whose_name_is_too_long_for_a_small_window", 349);
    sketch_sample(profile, "main|rare", 1);
}

/* The result of an XPath expression, by a parser that refuses XML that is not well formed. */
static const char *query(const char *path, const char *xpath)
{
    struct outcome outcome = process_run(ARGV("xmllint", "--nonet", "--xpath", xpath, path));
    cr_assert(outcome.status == 0 && !*outcome.err, "%s", outcome.err);
    return scratch_format("%.*s", (int)strcspn(outcome.out, "\n"), outcome.out);
}

static const char *text_of(const char *path, const char *id)
{
    return query(path, scratch_format("normalize-space(//*[@id='%s'])", id));
}

static double rect_of(const char *path, const char *name, const char *attribute)
{
    return strtod(query(path, scratch_format("string(//*[@data-name='%s']/*[2]/@%s)", name, attribute)), NULL);
}

Test(flamegraph, titles_each_frame_with_its_samples_and_share)
{
    CLEANUP(profile_deinit) struct profile profile;
    shop_init(&profile);
    const char *path = render_file(&profile, "a.svg", (struct render_options){0});
    cr_assert_str_eq(query(path, "string(//*[@data-name='serve']/*[1])"), "serve (500 samples, 50.00%)");
    cr_assert_float_eq(rect_of(path, "serve", "width") / rect_of(path, "all", "width"), 0.5, 1e-5);
    cr_assert_str_eq(text_of(path, "legend"), "program library JIT kernel inlined");
}

Test(flamegraph, heads_the_picture_with_the_recording_and_only_the_tallies_that_are_not_zero)
{
    CLEANUP(profile_deinit) struct profile profile;
    shop_init(&profile);
    profile.tallies[TALLY_TRUNCATED] = 3;
    const char *path = render_file(&profile, "a.svg", (struct render_options){.title = "Before & after"});
    cr_assert_str_eq(text_of(path, "heading"), "Before & after");
    cr_assert_str_eq(text_of(path, "command"), "shop --serve");
    cr_assert_str_eq(text_of(path, "facts"), "10.0 s · 100 Hz · 1000 samples · ebpf · 3 truncated");
}

Test(flamegraph, grows_upwards_unless_it_is_an_icicle)
{
    CLEANUP(profile_deinit) struct profile profile;
    shop_init(&profile);
    const char *flame = render_file(&profile, "a.svg", (struct render_options){0});
    const char *icicle = render_file(&profile, "b.svg", (struct render_options){.icicle = true});
    cr_assert_lt(rect_of(flame, "main", "y"), rect_of(flame, "all", "y"));
    cr_assert_gt(rect_of(icicle, "main", "y"), rect_of(icicle, "all", "y"));
}

Test(flamegraph, leaves_narrow_frames_out_without_moving_the_others)
{
    CLEANUP(profile_deinit) struct profile profile;
    shop_init(&profile);
    const char *whole = render_file(&profile, "a.svg", (struct render_options){0});
    const char *pruned = render_file(&profile, "b.svg", (struct render_options){.min_width_percent = 1});
    cr_assert_str_eq(query(whole, "count(//*[@data-name='rare'])"), "1");
    cr_assert_str_eq(query(pruned, "count(//*[@data-name='rare'])"), "0");
    cr_assert_eq(rect_of(whole, "serve", "x"), rect_of(pruned, "serve", "x"));
}

Test(flamegraph, when_reversed_puts_self_time_next_to_the_root)
{
    CLEANUP(profile_deinit) struct profile profile;
    shop_init(&profile);
    const char *path = render_file(&profile, "a.svg", (struct render_options){.view.reverse = true});
    cr_assert_str_eq(query(path, "string(//*[@data-depth=1][starts-with(*[1], 'parse (')]/@data-self)"), "400");
    cr_assert_str_eq(query(path, "sum(//@data-self)"), "1000");
}

Test(flamegraph, of_an_empty_profile_says_why_it_is_empty)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    const char *note = "The target was asleep for the whole of the recording, so no sample found it on a CPU. "
                       "To see where it waits, try again with --idle.";
    profile_add_note(&profile, "%s", note);
    const char *path = render_file(&profile, "a.svg", (struct render_options){0});
    cr_assert_str_eq(text_of(path, "notes"), scratch_format("No samples %s", note));
}

Test(flamegraph, keeps_hostile_names_text)
{
    CLEANUP(profile_deinit) struct profile profile;
    hostile_init(&profile);
    const char *path = render_file(&profile, "a.svg", (struct render_options){.title = HOSTILE_NAME});
    cr_assert_str_eq(query(path, "count(//*[local-name()='script'])"), "1");
    cr_assert_str_eq(text_of(path, "heading"), HOSTILE_TEXT);
}

Test(flamegraph, of_an_import_shows_its_unit_and_claims_no_clock)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init_imported(&profile, "cycles", false);
    sketch_sample(&profile, "imported:a", 1.5);
    sketch_sample(&profile, "imported:b", 4.5);
    const char *path = render_file(&profile, "a.svg", (struct render_options){0});
    cr_assert_str_eq(text_of(path, "header"), "Flamegraph 6 cycles");
    cr_assert_str_eq(query(path, "string(//*[@data-name='a']/*[1])"), "a (1.5 cycles, 25.00%)");
}

/* The browser script knows these times, in a recording of ten seconds. */
static void chart_init(struct profile *profile)
{
    sketch_init(profile);
    sketch_sample_at(profile, 0, 1000, "main|parse", 100);
    sketch_sample_at(profile, 0, 2000, "main|parse", 100);
    sketch_sample_at(profile, 0, 4000, "main|draw", 200);
    sketch_sample_at(profile, 0, 5000, "main|parse", 100);
    sketch_sample_at(profile, sketch_thread(profile, 7, 8, "io"), 6000, "lib:poll", 300);
}

Test(flamegraph, as_a_chart_keeps_time_order_and_merges_only_neighbours)
{
    CLEANUP(profile_deinit) struct profile profile;
    chart_init(&profile);
    const char *path = render_file(&profile, "a.svg", (struct render_options){.flamechart = true});
    cr_assert_str_eq(query(path, "count(//*[starts-with(*[1], 'parse (')])"), "2");
    cr_assert_str_eq(query(path, "string(//*[@data-name='parse']/*[1])"), "parse (2.00 s, 25.00%)");
    cr_assert_float_eq(rect_of(path, "draw", "x"), 1 + 98 * 0.2, 1e-3);
    cr_assert_float_eq(rect_of(path, "poll", "x"), 1 + 98 * 0.3, 1e-3);
    cr_assert_float_eq(rect_of(path, "poll", "width"), 98 * 0.3, 1e-3);
    cr_assert_gt(rect_of(path, "poll", "y"), rect_of(path, "main (7)", "y"));

    path = render_file(&profile, "b.svg", (struct render_options){.flamechart = true, .min_width_percent = 15});
    cr_assert_str_eq(query(path, "count(//*[starts-with(*[1], 'parse (')])"), "1");
    cr_assert_str_eq(query(path, "count(//*[@data-name='main'][@data-pruned][not(@data-self)])"), "1");
}

Test(flamegraph, zooms_searches_and_explains_in_chromium)
{
    require_browser("chromium");
    CLEANUP(profile_deinit) struct profile shop;
    shop_init(&shop);
    render_file(&shop, "shop.svg", (struct render_options){0});
    render_file(&shop, "pruned.svg", (struct render_options){.min_width_percent = 1});

    CLEANUP(profile_deinit) struct profile changed;
    sketch_init(&changed);
    sketch_sample(&changed, "main|serve|answer|encode", 300);
    for (int reverse = 0; reverse <= 1; reverse++) {
        FILE *stream = fopen(scratch_path(reverse ? "reversed.svg" : "diff.svg"), "we");
        cr_assert_not_null(stream);
        diff_flamegraph_write(&shop, &changed, 1, &(struct render_options){.view.reverse = reverse}, stream);
        cr_assert_eq(fclose(stream), 0);
    }

    CLEANUP(profile_deinit) struct profile states;
    sketch_init(&states);
    states.mode = MODE_WALL;
    sketch_sample(&states, "main|idle", 20);
    sketch_sample(&states, "main|load|parse", 10);
    sketch_sample_like(&states, "main|load|parse", (struct sample){.weight = 10, .state = THREAD_RUNNABLE});
    sketch_sample(&states, "main|serve|parse", 40);
    sketch_sample_like(&states, "main|serve|parse", (struct sample){.weight = 20, .state = THREAD_RUNNABLE});
    render_file(&states, "states.svg", (struct render_options){.view.by_line = true});

    CLEANUP(profile_deinit) struct profile hostile;
    hostile_init(&hostile);
    render_file(&hostile, "hostile.svg", (struct render_options){.title = HOSTILE_NAME});

    CLEANUP(profile_deinit) struct profile chart;
    chart_init(&chart);
    render_file(&chart, "chart.svg", (struct render_options){.flamechart = true});

    CLEANUP(profile_deinit) struct profile imported;
    sketch_init_imported(&imported, "cycles", false);
    sketch_sample(&imported, "imported:main", 1234.5);
    render_file(&imported, "imported.svg", (struct render_options){0});

    CLEANUP(profile_deinit) struct profile deep;
    sketch_init(&deep);
    uint32_t stack = sketch_stack(&deep, "main|descend"), frame = deep.stacks.items[stack].frame;
    for (int i = 0; i < 4096; i++)
        stack = profile_add_stack(&deep, stack, frame);
    profile_add_sample(&deep, &(struct sample){.weight = 1, .stack = stack});
    render_file(&deep, "deep.svg", (struct render_options){0});
    check_in_browser("flamegraph.js");
}

Test(flamegraph, names_its_clock_and_gives_locks_and_states_their_own_colours)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    profile.mode = MODE_OFF_CPU;
    uint32_t cache = sketch_lock(&profile, "cache"), log = sketch_lock(&profile, "<log>");
    sketch_sample_like(&profile, "main", (struct sample){.lock = cache, .state = THREAD_SLEEPING});
    sketch_sample_like(&profile, "main", (struct sample){.lock = cache, .state = THREAD_SLEEPING, .waits_for = log});
    cr_assert_str_eq(text_of(render_file(&profile, "a.svg", (struct render_options){0}), "heading"),
                     "Off-CPU flamegraph");

    profile.mode = MODE_WALL;
    profile.lock_role = LOCK_ROLE_HOLDER;
    const char *path = render_file(&profile, "b.svg", (struct render_options){0});
    cr_assert_str_eq(text_of(path, "heading"), "Wall-clock flamegraph of lock holders");
    cr_assert_str_eq(text_of(path, "legend"), "program lock sleeping waiting for a lock");
    const char *fill = query(path, "string(//*[@data-name='[waiting for <log>]']/*[2]/@fill)");
    cr_assert_str_eq(fill, query(path, "string(//*[@id='legend']/*[4]/*[1]/@fill)"));
    cr_assert_str_neq(fill, query(path, "string(//*[@data-name='[sleeping]']/*[2]/@fill)"));
}

Test(flamegraph, tells_the_users_python_from_packages_the_standard_library_and_the_collector)
{
    static const char *const cases[][2] = {
        {"/srv/python3.11/app.py", "your Python"},
        {"/srv/venv/lib/python3.12/site-packages/flask/app.py", "installed package"},
        {"/usr/lib/python3/dist-packages/yaml/loader.py", "installed package"},
        {"site-packages/attr/make.py", "installed package"},
        {"/usr/lib/python3.11/json/decoder.py", "standard library"},
        {"/usr/lib64/python3.9/threading.py", "standard library"},
        {"<frozen importlib._bootstrap>", "standard library"},
    };
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    uint32_t stack = STACK_EMPTY;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct frame frame = {.name = profile_add_string(&profile, scratch_format("f%zu", i)),
                              .file = profile_add_string(&profile, cases[i][0]),
                              .kind = FRAME_INTERPRETED,
                              .language = LANGUAGE_PYTHON};
        stack = profile_add_stack(&profile, stack, profile_add_frame(&profile, &frame));
    }
    stack = profile_add_stack(&profile, stack, profile_add_marker(&profile, "[gc]"));
    profile_add_sample(&profile, &(struct sample){.weight = 1, .stack = stack});
    const char *path = render_file(&profile, "a.svg", (struct render_options){0});
    cr_assert_str_eq(text_of(path, "legend"), "your Python installed package standard library garbage collector");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_assert_str_eq(query(path, scratch_format("string(//*[@data-file='%s']/@data-kind)", cases[i][0])),
                         cases[i][1]);
}
