#include "profile/analysis/stats.h"
#include "profile/edit/filter.h"
#include "profile/edit/merge.h"
#include "shown.h"
#include "support/scratch.h"

struct place {
    const char *name, *file, *module;
    uint32_t line, function_line;
};

/* A frame with no module is Python's. */
static void add_sample(struct profile *profile, struct place place, double weight)
{
    struct frame frame = {.name = profile_add_string(profile, place.name),
                          .file = profile_add_string(profile, place.file),
                          .module = profile_add_string(profile, place.module),
                          .line = place.line,
                          .function_line = place.function_line,
                          .language = place.module ? LANGUAGE_NATIVE : LANGUAGE_PYTHON,
                          .kind = !place.module                 ? FRAME_INTERPRETED
                                  : strstr(place.module, ".so") ? FRAME_LIBRARY
                                                                : FRAME_PROGRAM};
    uint32_t stack = profile_add_stack(profile, STACK_EMPTY, profile_add_frame(profile, &frame));
    profile_add_sample(profile, &(struct sample){.ts_ns = SKETCH_START_NS, .weight = weight, .stack = stack});
}

static const char *list_functions(const struct profile *profile)
{
    CLEANUP(stats_deinit) struct stats stats;
    stats_init(&stats, profile, false);
    const char *list = "";
    ARRAY_EACH(function, &stats.functions) {
        list = scratch_format("%s%s=%g\n", list, function->name, function->self);
    }
    return list;
}

static void shop_init(struct profile *profile, const char *root, uint32_t shift)
{
    sketch_init(profile);
    add_sample(profile, (struct place){"index", scratch_format("%s/orders/views.py", root), NULL, 4, 2 + shift}, 8);
    add_sample(profile, (struct place){"index", scratch_format("%s/users/views.py", root), NULL, 4, 2}, 4);
    add_sample(profile, (struct place){"edit", scratch_format("%s/users/views.py", root), NULL, 9, 8}, 2);
    add_sample(profile, (struct place){"main", scratch_format("%s/main.py", root), NULL, 1, 1}, 1);
}

Test(namesakes, get_only_as_much_of_their_paths_as_tells_them_apart)
{
    PROFILE profile;
    shop_init(&profile, "/srv/shop", 0);
    assert_folded(&profile, "edit (views.py:9) 2\nindex (orders/views.py:4) 8\nindex (users/views.py:4) 4\n"
                            "main (main.py:1) 1\n");
    add_sample(&profile, (struct place){"main", "/srv/shop/main.py", NULL, 21, 20}, 3);
    cr_assert_str_eq(list_functions(&profile), "index (orders/views.py)=8\nindex (users/views.py)=4\n"
                                               "main (main.py:20)=3\nedit (views.py)=2\nmain (main.py:1)=1\n");
}

Test(namesakes, in_native_code_go_by_file_or_else_by_binary)
{
    PROFILE profile;
    sketch_init(&profile);
    add_sample(&profile, (struct place){"init", "/src/a.c", "/bin/shop", 4, 3}, 1);
    add_sample(&profile, (struct place){"init", "/src/b.c", "/bin/shop", 4, 3}, 2);
    add_sample(&profile, (struct place){"work", "", "/opt/liba.so", 0, 0}, 3);
    add_sample(&profile, (struct place){"work", "", "/opt/libb.so", 0, 0}, 4);
    add_sample(&profile, (struct place){"step", "/src/p.c", "/opt/a/plugin.so", 4, 3}, 5);
    add_sample(&profile, (struct place){"step", "/src/p.c", "/opt/b/plugin.so", 4, 3}, 6);
    add_sample(&profile, (struct place){"tick", "t.c", "/bin/bare", 0, 0}, 7);
    add_sample(&profile, (struct place){"tick", "", "/bin/bare", 0, 0}, 8);
    assert_folded(&profile, "init (a.c) 1\ninit (b.c) 2\nstep (a/plugin.so) 5\nstep (b/plugin.so) 6\ntick (bare) 8\n"
                            "tick (t.c) 7\nwork (liba.so) 3\nwork (libb.so) 4\n");
}

Test(namesakes, in_the_runtime_leave_the_program_its_bare_name)
{
    PROFILE profile;
    sketch_init(&profile);
    add_sample(&profile, (struct place){"_start", "", "/bin/shop", 0, 0}, 1);
    add_sample(&profile, (struct place){"_start", "", "/usr/lib/ld-linux.so.2", 0, 0}, 2);
    add_sample(&profile, (struct place){"mmap", "./misc/mmap.c", "/usr/lib/libc.so.6", 4, 3}, 3);
    add_sample(&profile, (struct place){"mmap", "./misc/mmap.c", "/usr/lib/ld-linux.so.2", 4, 3}, 4);
    assert_folded(&profile, "_start (ld-linux.so.2) 2\n_start 1\nmmap (ld-linux.so.2) 4\nmmap 3\n");
}

Test(namesakes, are_not_made_of_one_function)
{
    static const struct place places[] = {
        {"inlined", "/src/a/../inc/x.h", "/bin/shop", 4, 3},
        {"inlined", "/src/inc/./x.h", "/opt/liba.so", 5, 3},
        {"inlined", "", "/opt/libb.so", 0, 0},
        {"parse", "/src/parse.c", "/bin/shop", 900, 800},
        {"parse", "/src/cases.h", "/bin/shop", 12, 0},
        {"parse", "/src/parse.y", "/bin/shop", 950, 800},
        {"parse", "parse.c", "/bin/shop", 0, 0},
        {"parse", "", "/bin/shop", 0, 0},
        {"read", "", "/lib/x86_64-linux-gnu/libc.so.6", 0, 0},
        {"read", "./io/read.c", "/usr/lib64/libc.so.6", 26, 24},
        {"read@plt", "", "/bin/shop", 0, 0},
        {"read@plt", "", "/opt/liba.so", 0, 0},
    };
    PROFILE profile;
    sketch_init(&profile);
    for (size_t i = 0; i < COUNT_OF(places); i++)
        add_sample(&profile, places[i], 1);
    sketch_sample(&profile, "imported:parse", 1);
    assert_folded(&profile, "inlined 3\nparse 6\nread 2\nread@plt 2\n");
}

Test(namesakes, stay_apart_and_whole_when_two_checkouts_are_merged)
{
    PROFILE sum;
    PROFILE next;
    shop_init(&sum, "/ci/1", 0);
    shop_init(&next, "/home/ann/shop", 1);
    cr_assert_null(merger_add(&(struct merger){.sum = &sum}, &next));
    cr_assert_str_eq(list_functions(&sum),
                     "index (orders/views.py)=16\nindex (users/views.py)=8\nedit (views.py)=4\nmain (main.py)=2\n");
}

Test(namesakes, stay_apart_when_recordings_of_one_checkout_with_one_each_are_merged)
{
    static const char *const files[] = {"/srv/users/views.py", "/srv/orders/views.py"};
    PROFILE sum;
    PROFILE next;
    struct profile *profiles[] = {&sum, &next};
    for (int i = 0; i < 2; i++) {
        sketch_init(profiles[i]);
        add_sample(profiles[i], (struct place){"serve", "/srv/shop/wsgi.py", NULL, 2, 1}, 1);
        add_sample(profiles[i], (struct place){"index", files[i], NULL, 2, 1}, 4 << i);
    }
    cr_assert_null(merger_add(&(struct merger){.sum = &sum}, &next));
    cr_assert_str_eq(list_functions(&sum), "index (orders/views.py)=8\nindex (users/views.py)=4\nserve (wsgi.py)=2\n");
}

static double weight_in_focus(const char *pattern)
{
    PROFILE profile;
    shop_init(&profile, "/srv/shop", 0);
    add_sample(&profile, (struct place){"inflate", "/srv/shop/zlib/stream.c", "/opt/libz.so.1", 4, 3}, 16);
    cr_assert_null(filter_apply(&(struct filter){.focus = {&pattern, 1}}, &profile));
    return profile_total_weight(&profile);
}

Test(namesakes, can_be_chosen_by_path_but_a_word_does_not_match_the_checkout)
{
    cr_assert_eq(weight_in_focus("users/views\\.py"), 6);
    cr_assert_eq(weight_in_focus("users"), 6);
    cr_assert_eq(weight_in_focus("index .*orders"), 8);
    cr_assert_eq(weight_in_focus("index \\(views\\.py"), 12);
    cr_assert_eq(weight_in_focus("zlib/"), 16);
    cr_assert_eq(weight_in_focus("stream\\.c$"), 16);
    cr_assert_eq(weight_in_focus("libz.so"), 16);
    cr_assert_eq(weight_in_focus("^/srv/shop/"), 31);
    cr_assert_eq(weight_in_focus("shop"), 0);
}
