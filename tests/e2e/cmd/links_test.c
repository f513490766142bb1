/* What other users leave in the way of a path that perfspy writes. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "support/cli.h"

TestSuite(links, .init = enter_scratch, .timeout = 60);

static void give_away(const char *path)
{
    require_root("giving files away");
    cr_assert_eq(lchown(path, STRANGER_ID, STRANGER_ID), 0);
}

Test(links, a_strangers_link_in_a_folder_is_refused_for_every_path)
{
    cr_assert(mkdir("real", 0755) == 0 && mkdir("real/in", 0755) == 0);
    cr_assert(symlink("real", "theirs") == 0 && symlink("theirs/in", "ours") == 0);
    give_away("theirs");
    scratch_write("real/in/older", "older");
    scratch_write("a.folded", "main 1\n");
    static const char *const commands[][8] = {
        {"record", "-o", "theirs/in/a.perfspy", "--", "true"},
        {"record", "-f", "folded", "-o", "ours/older", "--", "true"},
        {"render", "a.folded", "-o", "theirs/../a.svg"},
        {"diff", "a.folded", "a.folded", "-o", "theirs/in/a.md"},
        {"snapshot", "-o", "theirs/in/a.snap", "--", "true"},
        {"locks", "--log", "theirs/in/older", "--", "true"},
        {"locks", "--log", "ours/new", "--", "true"},
        {"watch", "--dir", "ours/saves", "--", "true"},
        {"watch", "--listen", "theirs/in/socket", "--", "true"},
        {"record", "--debuginfod", "-o", "-", "--", "true"},
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *const *start = ARGV("env", "DEBUGINFOD_CACHE_PATH=theirs/in/cache", perfspy_path());
        assert_outcome(process_run(command_join(start, commands[i])), 1,
                       "'theirs' is a symbolic link that another user");
    }
    cr_assert_str_eq(command_run(ARGV("ls", "-A", "real/in")), "older\n");
    cr_assert_str_eq(scratch_read("real/in/older"), "older");
}

Test(links, those_of_root_the_caller_and_proc_are_followed)
{
    cr_assert(mkdir("real", 0755) == 0 && symlink(scratch_path("real"), "callers") == 0);
    cr_assert_eq(symlink("callers/", "roots"), 0);
    give_away("callers");
    scratch_write("a.folded", "main 1\n");
    const char *through_proc = scratch_format("/proc/self/root%s", scratch_path("roots/b.svg"));
    assert_outcome(run(UNDER_SUDO, perfspy_path(), "render", "a.folded", "-o", "roots//./a.svg", "-o", through_proc,
                       "-o", "/proc/self/cwd/roots/../real/c.svg"),
                   0, "wrote");
    cr_assert_str_eq(command_run(ARGV("ls", "-A", "real")), "a.svg\nb.svg\nc.svg\n");
}

Test(links, beyond_another_processs_root_stay_in_it)
{
    require_root("chroot");
    cr_assert(mkdir("jail", 0755) == 0 && mkdir("jail/real", 0755) == 0 && mkdir("real", 0755) == 0);
    cr_assert_eq(symlink("../real", "jail/out"), 0);
    scratch_write("a.folded", "main 1\n");
    struct process jailed =
        process_start(ARGV("python3", "-uc", "import os, time; os.chroot('jail'); print('ready'); time.sleep(600)"));
    process_await_output(&jailed, "ready");
    const char *path = scratch_format("/proc/%d/root/out/a.svg", jailed.pid);
    assert_outcome(run(perfspy_path(), "render", "a.folded", "-o", path), 0, "wrote");
    cr_assert(access("jail/real/a.svg", F_OK) == 0 && access("real/a.svg", F_OK) != 0);
}

Test(links, a_folder_that_is_swapped_for_one_during_a_recording_redirects_nothing)
{
    cr_assert(mkdir("out", 0755) == 0 && mkdir("real", 0755) == 0);
    scratch_write("real/a.perfspy-journal", "older");
    const char *swap = "mv out moved && ln -s real out";
    assert_outcome(run(RECORD, "-o", "out/a.perfspy", "-o", "out/a.svg", "--", "sh", "-c", swap), 0, "wrote");
    cr_assert_str_eq(command_run(ARGV("ls", "-A", "real")), "a.perfspy-journal\n");
    cr_assert_str_eq(command_run(ARGV("ls", "-A", "moved")), "a.perfspy\na.svg\n");
}

Test(links, a_file_that_a_stranger_left_in_a_shared_folder_gets_them_nothing)
{
    cr_assert(chmod(".", 01777) == 0 && mkfifo("pipe.svg", 0666) == 0);
    give_away("pipe.svg");
    give_away(scratch_write("a.svg", ""));
    give_away(scratch_write("log", ""));
    cr_assert_eq(link(scratch_write("precious", "older"), "hard"), 0);
    assert_outcome(run(RECORD, "-o", "a.svg", "--", "true"), 0, "wrote");
    struct stat file;
    cr_assert(stat("a.svg", &file) == 0 && file.st_uid == 0);
    assert_outcome(run(perfspy_path(), "locks", "--log", "log", "--", "true"), 1, "belongs to another user");
    assert_outcome(run(perfspy_path(), "locks", "--log", "hard", "--", "true"), 1, "hard link");
    assert_outcome(run(RECORD, "-o", "pipe.svg", "--", "true"), 1, "belongs to another user");
}
