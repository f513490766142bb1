/* Hot lines, their text from --source, and waiting by reason, as `report` shows them. */
#include <sys/stat.h>
#include <unistd.h>

#include "profiles.h"
#include "support/cli.h"

TestSuite(lines, .init = enter_scratch, .timeout = 60);

#define SECRET "the secret\n"

static void make_folder(const char *path, mode_t mode)
{
    cr_assert(mkdir(path, mode) == 0 && chmod(path, mode) == 0);
}

/* A profile in which `work` has one line in each of those files. */
static const char *save_work(const char *const *files)
{
    const char *text = "";
    for (; *files; files++)
        text = scratch_format("%swork (%s:1) 1\n", text, *files);
    return scratch_write("work.folded", text);
}

/* The text that `work` in that file gets, after the command's first words; or "null". */
static const char *text_by(const char *const *perfspy, const char *file, const char *folder)
{
    const char *name = scratch_format("work (%s)", file);
    json_t *report = parse_json(command_run(command_join(
        perfspy, ARGV("report", "work.folded", "--full-filenames", "--function", name, "--source", folder, "--json"))));
    json_t *lines = json_object_get(json_object_get(report, "function"), "lines");
    cr_assert_eq(json_array_size(lines), 1);
    const char *text =
        scratch_format("%s", json_string_value(json_object_get(json_array_get(lines, 0), "text")) ?: "null");
    json_decref(report);
    return text;
}

static const char *text_of(const char *file, const char *folder)
{
    return text_by(ARGV(perfspy_path()), file, folder);
}

Test(lines, count_a_sample_once_however_deep_the_recursion)
{
    scratch_write("walk.folded",
                  "walk (t.py:3);walk (t.py:3);walk (t.py:5) 6\nwalk (t.py:3);leaf (t.py:9) 3\nother 1\n");
    const char *table = command_run(ARGV(perfspy_path(), "report", "walk.folded", "--function", "walk"));
    assert_contains(
        table, "   0.0%           0   90.0%           9  t.py:3\n  60.0%           6   60.0%           6  t.py:5\n");
    assert_contains(command_run(ARGV(perfspy_path(), "report", "walk.folded", "--function", "other")),
                    "lines are not known");
}

Test(lines, waiting_is_listed_by_reason)
{
    const char *table = command_run(ARGV(perfspy_path(), "report", save_shop("shop.perfspy", NULL)));
    assert_contains(
        table, "WAITING FOR\n  15.0%      3000.0  a pipe\n   5.0%      1000.0  a timer\n   5.0%      1000.0  cache\n");
}

Test(lines, have_their_text_however_the_file_was_saved)
{
    static const char *const files[] = {"a\n\tb = 'é'\n", "a\r\n\tb = 'é'\r\n", "a\r\tb = 'é'",
                                        "\xef\xbb\xbf\n\tb = 'é'"};
    scratch_write("work.folded", "work (app.py:2) 1\n");
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        scratch_write("app.py", files[i]);
        cr_assert_str_eq(text_of("app.py", "."), "    b = 'é'");
    }
    scratch_write("app.py", "only one line\n");
    cr_assert_str_eq(text_of("app.py", "."), "null");
}

Test(lines, are_found_in_a_moved_checkout_and_not_mistaken_for_a_librarys)
{
    const char *library = "/usr/lib/python3.11/json/__init__.py";
    save_work(ARGV("/srv/app/shop/views.py", "/srv/app/__init__.py", library, "/opt/other/__init__.py"));
    make_folder("checkout", 0755);
    make_folder("checkout/shop", 0755);
    scratch_write("checkout/shop/views.py", "views\n");
    scratch_write("checkout/__init__.py", "ours\n");
    cr_assert_str_eq(text_of("/srv/app/shop/views.py", "checkout"), "views");
    cr_assert_str_eq(text_of("/srv/app/__init__.py", "checkout"), "ours");
    cr_assert_str_eq(text_of(library, "checkout"), "null");
    cr_assert_str_eq(text_of("/opt/other/__init__.py", "checkout"), "null");
}

Test(lines, never_come_from_outside_the_folder)
{
    make_folder("checkout", 0755);
    const char *secret = scratch_write("secret.py", SECRET);
    cr_assert(symlink(secret, "checkout/link.py") == 0 && symlink("..", "checkout/up") == 0);
    cr_assert_eq(mkfifo("checkout/fifo.py", 0644), 0);
    const char *const *files =
        ARGV(secret, "../secret.py", "link.py", "up/secret.py", "fifo.py", scratch_path("checkout/../secret.py"));
    for (const char *const *file = files; *file; file++) {
        save_work(ARGV(*file));
        cr_assert_str_eq(text_of(*file, "checkout"), "null", "%s was read", *file);
    }
    save_work(ARGV(secret));
    cr_assert_str_eq(text_of(secret, "."), "the secret");
}

Test(lines, are_read_with_the_rights_of_the_user_who_ran_sudo)
{
    require_root("to act under sudo");
    save_work(ARGV("open.py", "closed.py", "group.py", "private/open.py"));
    make_folder("private", 0700);
    cr_assert(chmod(scratch_write("open.py", "open\n"), 0644) == 0 &&
              chmod(scratch_write("closed.py", SECRET), 0600) == 0);
    cr_assert(chmod(scratch_write("group.py", SECRET), 0640) == 0 &&
              chmod(scratch_write("private/open.py", SECRET), 0644) == 0);
    const char *const *under_sudo = ARGV("setpriv", "--groups=0", UNDER_SUDO, perfspy_path());
    cr_assert_str_eq(text_by(under_sudo, "open.py", "."), "open");
    for (const char *const *file = ARGV("closed.py", "group.py", "private/open.py"); *file; file++) {
        cr_assert_str_eq(text_by(under_sudo, *file, "."), "null", "%s was read", *file);
        cr_assert_str_eq(text_of(*file, "."), "the secret");
    }
}

Test(lines, a_wrong_folder_is_refused_before_anything_runs)
{
    assert_outcome(run(RECORD, "--source", "nowhere", "-o", "a.html", "--", "touch", "ran"), 2,
                   "cannot read the folder nowhere");
    cr_assert_str_empty(list_scratch());
    assert_outcome(run(perfspy_path(), "report", "x.folded", "--source", "."), 2, "--source needs --function");
}
