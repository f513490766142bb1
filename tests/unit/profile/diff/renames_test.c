#include <criterion/criterion.h>
#include <string.h>

#include "base/memory.h"
#include "profile/analysis/diff.h"
#include "profile/analysis/renames.h"
#include "sketch/sketch.h"
#include "support/scratch.h"

/* From stacks such as "main|parse=30,main|encode=70". */
static void source_init(struct profile *source, const char *stacks)
{
    sketch_init(source);
    AUTO_FREE char *copy = must_strdup(stacks);
    for (char *rest = copy; rest && *rest;) {
        const char *frames = strsep(&rest, "=");
        sketch_sample(source, frames, strtod(strsep(&rest, ","), NULL));
    }
}

static const char *renames_of(const char *old_stacks, const char *new_stacks)
{
    CLEANUP(profile_deinit) struct profile before;
    CLEANUP(profile_deinit) struct profile after;
    source_init(&before, old_stacks);
    source_init(&after, new_stacks);
    CLEANUP(diff_deinit) struct diff diff;
    cr_assert_null(diff_init(&diff, &before, &after, false));
    AUTO_FREE rename_list renames = renames_find(&diff.sums[SIDE_OLD], &diff.sums[SIDE_NEW]);
    const char *text = "";
    ARRAY_EACH(rename, &renames) {
        text = scratch_format("%s%s%s>%s", text, *text ? "," : "", rename->old_name, rename->new_name);
    }
    return text;
}

Test(renames, pairs_a_leaf_even_if_it_got_twice_as_slow_or_its_neighbour_changed)
{
    cr_assert_str_eq(renames_of("main|a=100,main|x=900", "main|b=104,main|x=890"), "a>b");
    cr_assert_str_eq(renames_of("main|a=100,main|x=900", "main|b=210,main|x=900"), "a>b");
    cr_assert_str_eq(renames_of("main|a=100,main|x=900", "main|b=100,main|x=9000"), "a>b");
    cr_assert_str_eq(renames_of("main|a=100,main|x=900", "main|b=1000,main|x=9000"), "a>b");
}

Test(renames, tells_functions_of_one_size_apart_by_their_callees)
{
    cr_assert_str_eq(renames_of("main|a|x=100,main|b|y=101", "main|c|y=100,main|d|x=101"), "a>d,b>c");
}

Test(renames, follows_a_renamed_caller_down_to_its_renamed_callees)
{
    cr_assert_str_eq(renames_of("a|b=50,a|b|c=200,a|b|c|c=20,a|x=70", "d|e=55,d|e|f=190,d|e|f|f=30,d|x=70"),
                     "a>d,b>e,c>f");
}

Test(renames, goes_by_the_rest_of_the_name_when_a_file_or_a_namespace_changes)
{
    cr_assert_str_eq(renames_of("jit:run (a.py)|jit:get (a.py)=100,jit:run (a.py)|jit:put (a.py)=120",
                                "jit:run (b.py)|jit:get (b.py)=120,jit:run (b.py)|jit:put (b.py)=100"),
                     "get (a.py)>get (b.py),put (a.py)>put (b.py),run (a.py)>run (b.py)");

    CLEANUP(profile_deinit) struct profile before;
    CLEANUP(profile_deinit) struct profile after;
    sketch_init(&before);
    sketch_init(&after);
    for (int i = 0; i < 2000; i++) {
        sketch_sample(&before, scratch_format("main|v1::Task%d::run", i), 10);
        sketch_sample(&after, scratch_format("main|v2::Task%d::run", i), 10);
    }
    AUTO_FREE rename_list renames = renames_find(&before, &after);
    cr_assert_eq(renames.count, 2000);
    ARRAY_EACH(rename, &renames) {
        cr_assert_str_eq(rename->old_name + 2, rename->new_name + 2);
    }
}

Test(renames, leaves_alone_what_is_elsewhere_unlike_or_a_speck)
{
    cr_assert_str_empty(renames_of("main|x|a=100,main|y=500", "main|x=100,main|y=400,main|y|b=100"));
    cr_assert_str_empty(renames_of("main|a|x=100,main|y=500", "main|b|y=100,main|x=500"));
    cr_assert_str_empty(renames_of("main|a=100,main|x=9000", "main|b=900,main|x=9000"));
    cr_assert_str_empty(renames_of("main|a=2,main|v1::f=2,main|x=50", "main|b=2,main|v2::f=2,main|x=50"));
    cr_assert_str_empty(renames_of("main|a=100", "main|[unknown]=100"));
    cr_assert_str_empty(renames_of("", "main=100"));
}

Test(renames, ignores_the_kinds_of_frames)
{
    cr_assert_str_eq(renames_of("imported:main|imported:a=100,imported:main|imported:x=90", "main|b=100,main|x=90"),
                     "a>b");
}
