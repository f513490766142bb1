#include <poll.h>
#include <signal.h>
#include <sys/stat.h>

#include "saved.h"
#include "support/workload.h"

TestSuite(live, .init = enter_scratch);

#define SAVE_BRIEFLY RECORD, "--backend", "ptrace", "-d", "50ms", "-o", "x.perfspy"
#define OUTPUTS(stem) \
    "-o", stem ".svg", "-o", stem ".json", "-o", stem ".folded", "-o", stem ".trace.json", "-o", stem ".pftrace", \
        "-o", stem ".pb.gz"

static const char *start_holder(void)
{
    return scratch_format("%d", workload_start("lock_holds", "long", "waiter").pid);
}

Test(live, render_makes_the_same_bytes_from_the_file_as_record_wrote)
{
    static const char *const endings[] = {"svg", "json", "folded", "trace.json", "pftrace", "pb.gz"};
    const char *const *direct = ARGV(OUTPUTS("direct")), *const *later = ARGV(OUTPUTS("later"));
    command_run(command_join(
        ARGV(RECORD, "-p", start_holder(), "--track-lock", "g_lock", "-s", "-t", "-d", "600ms", "-o", "x.perfspy"),
        direct));
    cr_assert_str_eq(query_csv("x.perfspy", "SELECT (SELECT count(*) FROM slice WHERE name = 'g_lock') > 0 AND "
                                            "(SELECT count(*) FROM sample) > 0 AND options LIKE '%--track-lock%' AND "
                                            "host LIKE '%Linux%' AS ok FROM profile"),
                     "ok\n1\n");
    command_run(command_join(ARGV(perfspy_path(), "render", "x.perfspy", "-t"), later));
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        command_run(ARGV("cmp", scratch_format("direct.%s", endings[i]), scratch_format("later.%s", endings[i])));
    assert_lacks(list_scratch(), "journal");
}

Test(live, locks_lists_from_its_file_what_it_listed_live)
{
    const char *live = command_run(ARGV(perfspy_path(), "locks", "-p", start_holder(), "--lock", "g_lock", "-d",
                                        "500ms", "-o", "x.perfspy", "--json"));
    json_t *direct = parse_json(live),
           *later = parse_json(command_run(ARGV(perfspy_path(), "locks", "x.perfspy", "--json")));
    cr_assert_gt(json_array_size(json_object_get(direct, "holds")), 0);
    cr_assert(json_equal(json_object_get(direct, "holds"), json_object_get(later, "holds")));
    cr_assert(json_equal(json_object_get(direct, "locks"), json_object_get(later, "locks")));
    json_decref(direct);
    json_decref(later);
    assert_outcome(run(perfspy_path(), "locks", "-o", "x.svg", "--", "true"), 2, "locks takes none");
}

Test(live, a_killed_recording_keeps_what_it_had_saved, .timeout = 60)
{
    scratch_write("x.perfspy", "older");
    const char *pid = start_busy();
    struct process recorder = start_sampling(ARGV(RECORD, "-p", pid, "-o", "x.perfspy"));
    assert_refused("x.perfspy", "is still being recorded");
    assert_outcome(run(SAVE_BRIEFLY, "-p", pid), 1, "is still being recorded");
    /* The older file goes once a second has been saved. */
    while (strstr(list_scratch(), ".older"))
        poll(NULL, 0, 50);
    kill(recorder.pid, SIGKILL);
    cr_assert_eq(process_finish(&recorder).status, 128 + SIGKILL);

    CLEANUP(profile_deinit) struct profile profile;
    load("x.perfspy", &profile);
    cr_assert_gt(profile.samples.count, 0);
    cr_assert_geq(profile.duration_ns, 1000000000);
    assert_outcome(run(perfspy_path(), "render", "x.perfspy", "-o", "x.svg"), 0, "was cut short");
    assert_outcome(run(perfspy_path(), "query", "x.perfspy", "SELECT 1"), 0, "was cut short");
}

Test(live, a_failed_run_puts_the_older_file_back)
{
    scratch_write("x.perfspy", "older");
    assert_outcome(run(SAVE_BRIEFLY, "--", "./missing"), 1, "missing");
    assert_outcome(run(SAVE_BRIEFLY, "--lock-held", "no_such_lock", "--", "sleep", "0.1"), 1, "no_such_lock");
    assert_outcome(run("prlimit", "--fsize=8192", SAVE_BRIEFLY, "--", "true"), 1,
                   "cannot write x.perfspy: File too large");
    cr_assert_str_eq(scratch_read("x.perfspy"), "older");
    cr_assert_str_eq(list_scratch(), "x.perfspy\n");
}

Test(live, a_file_that_cannot_grow_ends_the_recording_with_an_error, .timeout = 60)
{
    struct stat small;
    cr_assert_eq(stat(save_shop("small.perfspy"), &small), 0);
    const char *limit = scratch_format("--fsize=%ld", (long)small.st_size);
    assert_outcome(run("prlimit", limit, RECORD, "-p", start_busy(), "-r", "2000", "-o", "x.perfspy", "-o", "x.folded"),
                   1, "cannot write x.perfspy: File too large");
    assert_contains(scratch_read("x.folded"), "main");
    assert_lacks(list_scratch(), "journal");
}

Test(live, each_output_that_lost_its_folder_is_rescued_for_its_owner_alone)
{
    cr_assert_eq(mkdir("gone", 0700), 0);
    assert_outcome(
        run(RECORD, "-o", "gone/a.svg", "-o", "gone/a.perfspy", "-o", "kept.folded", "--", "rm", "-r", "gone"), 1,
        "saved the profile as");
    cr_assert_str_eq(command_run(ARGV("sh", "-c", "stat -c %a perfspy-rm-*.svg perfspy-rm-*.perfspy")), "600\n600\n");
    cr_assert_str_eq(command_run(ARGV("sh", "-c", "\"$0\" render perfspy-rm-*.perfspy -o -", perfspy_path())),
                     scratch_read("kept.folded"));
}

Test(live, the_file_and_its_journal_stay_in_the_folder_that_was_checked)
{
    cr_assert(mkdir("ours", 0700) == 0 && mkdir("other", 0700) == 0);
    scratch_write("other/x.perfspy-journal", "not ours");
    command_run(ARGV(RECORD, "-o", "ours/x.perfspy", "--", "sh", "-c", "mv ours moved && ln -s other ours"));
    cr_assert_str_eq(command_run(ARGV("ls", "-A", "moved")), "x.perfspy\n");
    cr_assert_str_eq(scratch_read("other/x.perfspy-journal"), "not ours");
    cr_assert_str_eq(query_csv("moved/x.perfspy", "SELECT is_complete FROM profile"), "is_complete\n1\n");
}

Test(live, under_sudo_the_file_belongs_to_the_caller)
{
    require_root("giving a file away");
    command_run(ARGV(UNDER_SUDO, SAVE_BRIEFLY, "-p", start_busy()));
    struct stat status;
    cr_assert_eq(stat("x.perfspy", &status), 0);
    cr_assert_eq(status.st_uid, STRANGER_ID);
}
