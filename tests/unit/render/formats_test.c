#include <criterion/criterion.h>
#include <string.h>

#include "rendering.h"

static const char *name_for_path(const char *path)
{
    const struct format *format = NULL;
    cr_assert_null(format_from_path(path, &format));
    return format_name(format);
}

static void assert_refused(struct error *error, const char *in_hint)
{
    cr_assert(error && error->is_usage);
    cr_assert_not_null(strstr(error->hint, in_hint), "%s", error->hint);
    error_free(error);
}

Test(formats, are_picked_by_ending_or_by_name)
{
    cr_assert_str_eq(name_for_path("a.json/b.svg"), "flamegraph");
    cr_assert_str_eq(name_for_path("a.speedscope.json"), "speedscope");
    cr_assert_str_eq(name_for_path("trace.json"), "speedscope");
    cr_assert_str_eq(name_for_path("a.trace.json"), "chrometrace");
    cr_assert_str_eq(name_for_path("a.pftrace"), "perfetto");
    cr_assert_str_eq(name_for_path("a.pb.gz"), "pprof");
    cr_assert_str_eq(name_for_path("a.perfspy"), "perfspy");
    cr_assert_str_eq(name_for_path("a.txt"), "folded");
    cr_assert_str_eq(name_for_path("A.SVG"), "flamegraph");
    const struct format *format = NULL;
    cr_assert_null(format_from_name("raw", &format));
    cr_assert_str_eq(format_ending(format), ".folded");
}

Test(formats, depend_on_the_kind_of_result)
{
    cr_assert_str_eq(format_name(format_find_by_path(RESULT_PROFILE, "a.json")), "speedscope");
    cr_assert_str_eq(format_name(format_find_by_path(RESULT_DIFF, "a.trace.JSON")), "json");
    cr_assert_str_eq(format_name(format_find_by_path(RESULT_CHECK, "a.xml")), "junit");
    cr_assert_null(format_find_by_path(RESULT_DIFF, "a.xml"));
    cr_assert_null(format_find(RESULT_PROFILE, "markdown"));
    cr_assert_eq(format_find(RESULT_DIFF, "flamegraph"), format_find(RESULT_PROFILE, "flamegraph"));
    AUTO_FREE char *list = format_list(RESULT_DIFF, "or");
    cr_assert_str_eq(list, "text (.txt), json (.json), markdown (.md), flamegraph (.svg) or html (.html)");
}

Test(formats, that_are_unknown_are_refused_with_the_known_ones)
{
    const struct format *format = NULL;
    assert_refused(format_from_path("a.png", &format), ".svg, .html, .json");
    assert_refused(format_from_name("png", &format), "flamegraph, html, speedscope, folded");
}

Test(formats, give_the_same_bytes_whatever_the_order_of_interning)
{
    CLEANUP(profile_deinit) struct profile forwards;
    CLEANUP(profile_deinit) struct profile backwards;
    sketch_init(&forwards);
    sketch_init(&backwards);
    sketch_stack(&backwards, "Aardvark|never_sampled");
    sketch_random(&forwards, 1, 300, false);
    sketch_random(&backwards, 1, 300, true);
    const char *const names[] = {"a.svg", "a.json", "a.folded", "a.trace.json"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        for (int bits = 0; bits < 8; bits++) {
            struct render_options options = {.view = {.by_thread = bits & 1, .by_line = bits & 2, .reverse = bits & 4}};
            cr_assert(strcmp(render_text(&forwards, names[i], options), render_text(&backwards, names[i], options)) ==
                          0,
                      "%s differs with options %d", names[i], bits);
        }
    }
}
