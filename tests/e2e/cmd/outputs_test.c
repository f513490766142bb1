#include <sys/stat.h>
#include <unistd.h>

#include "base/output/output_file.h"
#include "support/cli.h"

TestSuite(outputs, .init = enter_scratch);

static struct stat status_of(const char *path)
{
    struct stat status;
    cr_assert_eq(lstat(path, &status), 0, "no %s", path);
    return status;
}

Test(outputs, each_ending_picks_its_format)
{
    struct outcome outcome = run(RECORD, "-p", start_busy(), "-d", "300ms", "-r", "1000", "--title", "A heading", "-o",
                                 "a.svg", "-o", "a.json", "-o", "a.folded", "-o", "-");
    assert_outcome(outcome, 0, "wrote a.svg");
    assert_contains(scratch_read("a.svg"), "A heading");
    assert_contains(scratch_read("a.json"), "speedscope");
    assert_contains(outcome.out, ";main;");
    cr_assert_str_eq(scratch_read("a.folded"), outcome.out);
    cr_assert_str_eq(list_scratch(), "a.folded\na.json\na.svg\n");
}

Test(outputs, a_bad_path_is_found_before_the_command_runs)
{
    cr_assert(mkdir("folder.svg", 0755) == 0 && symlink("loop.svg", "loop.svg") == 0);
    assert_outcome(run(RECORD, "-o", "absent/a.svg", "--", "touch", "ran"), 1, "Create its folder");
    assert_outcome(run(RECORD, "-o", "a.svg", "-o", "folder.svg", "--", "touch", "ran"), 1, "Is a directory");
    assert_outcome(run(RECORD, "-o", "loop.svg", "--", "touch", "ran"), 1, "symbolic links");
    cr_assert_str_eq(list_scratch(), "folder.svg\nloop.svg\n");
}

Test(outputs, a_missing_permission_is_found_before_the_command_runs)
{
    const char *perfspy = perfspy_for_stranger();
    cr_assert(mkdir("closed", 0755) == 0 && chmod(scratch_write("kept.svg", "older"), 0444) == 0);
    assert_outcome(run(AS_STRANGER, perfspy, "record", "-o", "closed/a.svg", "--", "touch", "ran"), 1, "denied");
    assert_outcome(run(AS_STRANGER, perfspy, "record", "-o", "kept.svg", "--", "touch", "ran"), 1, "denied");
    cr_assert_str_eq(list_scratch(), "closed\nkept.svg\nperfspy\n");
}

Test(outputs, a_replaced_file_keeps_its_mode_and_the_link_to_it)
{
    cr_assert(chmod(scratch_write("real.svg", "older"), 0640) == 0 && symlink("real.svg", "link.svg") == 0);
    assert_outcome(run(RECORD, "-o", "link.svg", "--", "true"), 0, "wrote link.svg");
    assert_contains(scratch_read("real.svg"), "<svg");
    cr_assert(S_ISLNK(status_of("link.svg").st_mode));
    cr_assert_eq(status_of("real.svg").st_mode & ALLPERMS, 0640);
}

Test(outputs, root_does_not_follow_another_users_link)
{
    require_root("a link of another user's");
    scratch_write("precious", "older");
    cr_assert(symlink("precious", "a.svg") == 0 && lchown("a.svg", STRANGER_ID, STRANGER_ID) == 0);
    assert_outcome(run(RECORD, "-o", "a.svg", "--", "true"), 1, "another user");
    cr_assert_str_eq(scratch_read("precious"), "older");
}

Test(outputs, a_fifo_is_written_directly)
{
    cr_assert_eq(mkfifo("pipe.svg", 0600), 0);
    struct process reader = process_start(ARGV("cat", "pipe.svg"));
    assert_outcome(run(RECORD, "-o", "pipe.svg", "--", "true"), 0, "wrote pipe.svg");
    const char *received = process_finish(&reader).out;
    assert_contains(received, "</svg>");
    cr_assert(S_ISFIFO(status_of("pipe.svg").st_mode));
}

Test(outputs, dev_stdout_appends_to_a_redirected_file)
{
    scratch_write("log", "older\n");
    command_run(ARGV("sh", "-c", "exec \"$0\" record -f flamegraph -o /dev/stdout -- true >> log", perfspy_path()));
    assert_contains(scratch_read("log"), "older\n<");
}

Test(outputs, one_failure_does_not_stop_the_others)
{
    struct outcome outcome = run(RECORD, "-f", "flamegraph", "-o", "/dev/full", "-o", "a.svg", "--", "true");
    assert_outcome(outcome, 1, "cannot write /dev/full: No space left");
    assert_contains(scratch_read("a.svg"), "</svg>");
    cr_assert_str_eq(list_scratch(), "a.svg\n");
}

Test(outputs, a_disk_that_fills_keeps_the_older_file_and_the_profile_is_saved_elsewhere)
{
    require_root("mounting a small disk");
    if (run("unshare", "--mount", "true").status != 0)
        cr_skip_test("cannot make a mount namespace");
    const char *script = "mkdir disk && mount -t tmpfs -o size=16k none disk && echo older > disk/a.svg &&"
                         "\"$0\" record -o disk/a.svg -- sh -c 'cat /dev/zero > disk/filler 2> /dev/null';"
                         "status=$?; ls -A disk; cat disk/a.svg; exit $status";
    struct outcome outcome = run("unshare", "--mount", "sh", "-c", script, perfspy_path());
    assert_outcome(outcome, 1, "cannot write disk/a.svg: No space left");
    cr_assert_str_eq(outcome.out, "a.svg\nfiller\nolder\n");
    assert_contains(outcome.err, scratch_format("saved the profile as %s/perfspy-sh-", scratch_path(".")));
    const char *saved = command_run(ARGV("sh", "-c", "cat perfspy-sh-*.svg"));
    assert_contains(saved, "</svg>");
}

Test(outputs, a_file_size_limit_is_an_error_and_not_a_crash)
{
    scratch_write("a.svg", "older");
    struct outcome outcome = run("sh", "-c", "ulimit -f 4; exec \"$0\" record -q -o a.svg -- true", perfspy_path());
    assert_outcome(outcome, 1, "File too large");
    cr_assert_str_eq(scratch_read("a.svg"), "older");
    cr_assert_str_eq(list_scratch(), "a.svg\n");
}

Test(outputs, a_closed_pipe_is_an_error_and_not_a_crash)
{
    int ends[2];
    cr_assert(pipe(ends) == 0 && close(ends[0]) == 0);
    const char *path = scratch_format("/dev/fd/%d", ends[1]);
    assert_outcome(run(RECORD, "-f", "flamegraph", "-o", path, "--", "true"), 1, "Broken pipe");
}

Test(outputs, the_default_name_is_the_programs_made_harmless)
{
    cr_assert_eq(symlink("/bin/sh", "-my $app"), 0);
    assert_outcome(run(RECORD, "--", "./-my $app", "-c", ":"), 0, "wrote my__app-2");
    const char *svg = command_run(ARGV("sh", "-c", "cat my__app-2*-*.svg"));
    assert_contains(svg, "</svg>");
}

static struct error *write_newer(FILE *stream, void *context)
{
    (void)context;
    fputs("newer", stream);
    return NULL;
}

Test(outputs, a_new_file_never_replaces_one_that_appears_meanwhile)
{
    struct output_file *file;
    cr_assert_null(output_file_open_new("a", ".svg", &file));
    scratch_write("a.svg", "older");
    cr_assert_null(output_file_write(file, write_newer, NULL));
    cr_assert_str_eq(output_file_path(file), "a-2.svg");
    output_file_close(file);
    cr_assert_str_eq(scratch_read("a.svg"), "older");
    cr_assert_str_eq(scratch_read("a-2.svg"), "newer");
}

Test(outputs, under_sudo_they_belong_to_the_caller)
{
    require_root("giving files away");
    scratch_write("old.svg", "older");
    assert_outcome(run(UNDER_SUDO, RECORD, "-o", "old.svg", "-o", "new.svg", "--", "true"), 0, "wrote");
    cr_assert(status_of("old.svg").st_uid == STRANGER_ID && status_of("old.svg").st_gid == STRANGER_ID);
    cr_assert(status_of("new.svg").st_uid == STRANGER_ID && status_of("new.svg").st_gid == STRANGER_ID);
}
