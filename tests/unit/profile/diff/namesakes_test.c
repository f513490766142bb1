#include <criterion/criterion.h>
#include <string.h>

#include "base/memory.h"
#include "profile/names/identity.h"
#include "profile/names/identity_names.h"
#include "support/scratch.h"

static void add_all(struct identity_names *set, const char *identities)
{
    AUTO_FREE char *copy = must_strdup(identities);
    for (char *rest = copy; rest && *rest;)
        identity_names_add(set, strsep(&rest, "|"));
}

static const char *names_of(const struct identity_names *set)
{
    const char *text = "";
    ARRAY_EACH(identity, &set->identities.entries) {
        text = scratch_format("%s%s%s", text, *text ? "|" : "", identity_names_get(set, identity->bytes));
    }
    return text;
}

/* Each side's labels, as "OLD => NEW". Identities are parted by "|". */
static const char *labels_of(const char *old, const char *new)
{
    struct identity_names sets[SIDE_COUNT] = {0};
    add_all(&sets[SIDE_OLD], old);
    add_all(&sets[SIDE_NEW], new);
    identity_names_match(sets);
    const char *text = scratch_format("%s => %s", names_of(&sets[SIDE_OLD]), names_of(&sets[SIDE_NEW]));
    identity_names_deinit(&sets[SIDE_OLD]);
    identity_names_deinit(&sets[SIDE_NEW]);
    return text;
}

static void assert_both(const char *old, const char *new, const char *labels)
{
    cr_assert_str_eq(labels_of(old, new), scratch_format("%s => %s", labels, labels));
}

static const char *shop_in(const char *root)
{
    return scratch_format("f (%sviews.py)|f (%susers/views.py)|f (%sorders/views.py)|g (%susers/views.py)", root, root,
                          root, root);
}

Test(namesakes, have_the_same_labels_wherever_the_checkouts_are)
{
    static const char *const roots[] = {"/a/", "/zz/", "/a/copy/", "/ci/users/", "/ci/a (2)/", "./", "../", "./old/"};
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        for (size_t j = 0; j < COUNT_OF(roots); j++)
            assert_both(shop_in(roots[i]), shop_in(roots[j]),
                        "f (views.py)|f (users/views.py)|f (orders/views.py)|g (views.py)");
}

Test(namesakes, stay_themselves_whichever_of_them_were_sampled)
{
    static const char *const roots[] = {"/a/", "/ci/b/"};
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        const char *users = scratch_format("main (%smain.py)|f (%susers/views.py)", roots[i], roots[i]);
        cr_assert_str_eq(labels_of(users, "main (/a/main.py)|f (/a/orders/views.py)|f (/a/users/views.py)"),
                         "main (main.py)|f (users/views.py) => main (main.py)|f (orders/views.py)|f (users/views.py)");
        cr_assert_str_eq(labels_of(users, "main (/a/main.py)|f (/a/orders/views.py)"),
                         "main (main.py)|f (users/views.py) => main (main.py)|f (orders/views.py)");
    }
    cr_assert_str_eq(labels_of("init (/s/a.c)", "init (/s/b.c)"), "init (a.c) => init (b.c)");
    cr_assert_str_eq(labels_of("work (liba.so)", "work (libb.so)"), "work (liba.so) => work (libb.so)");
}

Test(namesakes, are_told_apart_in_native_code_by_file_or_else_by_library)
{
    assert_both("main (/a/m.c)|init (/a/x.c)|init (/a/y.c)", "main (/b/m.c)|init (/b/x.c)|init (/b/y.c)",
                "main|init (x.c)|init (y.c)");
    assert_both("f (/a/x.c, /a/out/liba.so)|f (/a/x.c, /a/out/libb.so)",
                "f (/b/x.c, /b/debug/liba.so)|f (/b/x.c, /b/debug/libb.so)", "f (liba.so)|f (libb.so)");
    assert_both("main|main (/a/m.py)", "main (/b/m.c)|main (/b/m.py)", "main|main (m.py)");
    assert_both("read|read (libc.so)", "read|read (libc.so)", "read|read (libc.so)");
}

Test(namesakes, do_not_split_a_function_whose_place_is_known_in_part)
{
    assert_both("f|g (libz.so)|h (x.c)", "f (/b/f.c)|g (/z/g.c, libz.so)|h (/b/x.c, /b/libx.so)", "f|g|h");
    assert_both("f (/a/f.h, liba.so)|f (/a/f.h)|f (libb.so)", "f (/b/f.h)|f (/b/f.h, libc.so)|f", "f|f|f");
    assert_both("f (views.py)|f (users/views.py)|f (orders/views.py)|g (views.py)", shop_in("/b/"),
                "f (views.py)|f (users/views.py)|f (orders/views.py)|g (views.py)");
    assert_both("f (../a.h)|g (../b.h)|h (../x.c)", "f (/usr/include/a.h)|g (/usr/include/b.h)|h (/b/x.c)", "f|g|h");
    assert_both("f (x86_64/f.S)", "f (libc.so)", "f");
    assert_both("run (site-packages/shop/app.py)", "run (/src/shop/app.py)", "run (app.py)");
}

Test(namesakes, are_added_up_if_the_other_side_could_not_tell_them_apart)
{
    cr_assert_str_eq(
        labels_of("f (views.py)|init", "f (/b/users/views.py)|f (/b/orders/views.py)|init (/b/x.c)|init (/b/y.c)"),
        "f (views.py)|init => f (views.py)|f (views.py)|init|init");
}

Test(namesakes, are_stored_without_absolute_paths)
{
    CLEANUP(identity_names_deinit) struct identity_names set = {0};
    add_all(&set, "f (/ci/shop/a/v.py)|g (/opt/x/one/v.c, /ci/shop/out/libv.so)|g (/opt/x/two/v.c)|h (libc.so)|main");
    identity_names_make_portable(&set, "/ci/shop");
    cr_assert_str_eq(names_of(&set), "f (./a/v.py)|g (../one/v.c, ./out/libv.so)|g (../two/v.c)|h (libc.so)|main");
}
