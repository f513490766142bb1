#include <math.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "saves.h"
#include "support/workload.h"

#define OLD "20200101T000000.000Z-app"

TestSuite(saving, .init = enter_scratch, .timeout = 30);

static struct outcome stop(struct process *watch)
{
    kill(watch->pid, SIGTERM);
    return process_finish(watch);
}

static void ask(const struct process *watch, int number, const char *answer)
{
    kill(watch->pid, number);
    process_await_output(watch, answer);
}

Test(saving, signals_save_and_dump_and_a_failed_save_does_not_end_the_watch)
{
    require_root("attaching, and giving files away");
    struct process watch =
        start_sampling(ARGV(UNDER_SUDO, WATCH, "-p", start_busy(), "--backend", "ptrace", "--dir", "new/saves"));
    struct stat folder;
    cr_assert_eq(stat("new/saves", &folder), 0);
    cr_assert(folder.st_uid == STRANGER_ID && (folder.st_mode & ACCESSPERMS) == S_IRWXU);

    cr_assert_eq(rmdir("new/saves"), 0);
    scratch_write("new/saves", "in the way");
    ask(&watch, SIGUSR2, "SIGUSR2: nothing could be saved");
    cr_assert_eq(unlink("new/saves"), 0);
    ask(&watch, SIGUSR1, "\"deadlocks\"");
    double asked_ns = (double)clock_now_ns();
    ask(&watch, SIGUSR2, "SIGUSR2: saved");
    struct outcome outcome = stop(&watch);
    assert_outcome(outcome, 1, "1 save failed");
    assert_contains(outcome.err, "cannot save in new/saves: Not a directory");

    json_t *saves = saves_parse(outcome.out, "signal");
    const json_t *save = json_array_get(saves, 1);
    cr_assert_geq(save_number(save, "ts_ns") + 1e9 * save_number(save, "duration_s"), asked_ns - 1e6);
    assert_contains(save_path(save, ".svg"), "Z-chain-signal.svg");
    cr_assert_eq(access(save_path(save, ".perfspy"), F_OK), 0);
    json_decref(saves);
}

Test(saving, periodic_files_have_every_sample_once_though_the_window_is_shorter)
{
    require_root("attaching");
    struct outcome outcome = run(WATCH, "-p", start_sleeper("idle"), "--idle", "-r", "200", "--every", "200ms",
                                 "--window", "100ms", "-d", "550ms", "-f", "perfspy");
    assert_outcome(outcome, 0, "--every: saved");
    json_t *saves = saves_parse(outcome.out, "every");
    cr_assert_geq(json_array_size(saves), 2, "%s", outcome.err);
    double end_ns = 0, last_sample_ns = 0, weight = 0, elapsed_s = 0;
    for (size_t i = 0; i < json_array_size(saves); i++) {
        const json_t *save = json_array_get(saves, i);
        cr_assert(!i || fabs(save_number(save, "ts_ns") - end_ns) <= 1e6, "file %zu does not follow the last", i);
        end_ns = save_number(save, "ts_ns") + 1e9 * save_number(save, "duration_s");
        elapsed_s += save_number(save, "duration_s");
        weight += save_number(save, "samples") + save_number(save, "lost");
        if (!save_number(save, "samples"))
            continue;
        cr_assert_gt(save_query(save, "min(ts)", "FROM sample"), last_sample_ns);
        last_sample_ns = save_query(save, "max(ts)", "FROM sample");
    }
    cr_assert_geq(elapsed_s, 0.5);
    cr_assert(fabs(weight - 200 * elapsed_s) <= 10, "%g samples in %g s", weight, elapsed_s);
    json_decref(saves);
}

Test(saving, pgrep_waits_for_the_program_and_saves_each_of_its_lives)
{
    require_root("attaching");
    const char *word = scratch_format("watched-%d-%llu", getpid(), (unsigned long long)clock_now_ns());
    const char *pattern = scratch_format("^sh .* %s ", word);
    assert_outcome(run(WATCH, "--pgrep", pattern, "-d", "1ms"), 0, "waiting for a process that matches");
    struct process watch = {0};
    double started_ns[2];
    for (size_t life = 0; life < COUNT_OF(started_ns); life++) {
        started_ns[life] = (double)clock_now_ns();
        const char *pid = start_sleeper(scratch_format("%s life-%zu", word, life));
        if (!life)
            watch = process_start(ARGV(WATCH, "--pgrep", pattern, "--command-line", "--idle", "--backend", "ptrace"));
        process_await_output(&watch, scratch_format("(pid %s) at", pid));
        kill((pid_t)strtol(pid, NULL, 10), SIGKILL);
        process_await_output(&watch, scratch_format("life-%zu", life));
    }
    struct outcome outcome = stop(&watch);
    assert_outcome(outcome, 0, "the target exited: saved");
    json_t *saves = saves_parse(outcome.out, NULL);
    cr_assert_eq(json_array_size(saves), COUNT_OF(started_ns), "%s", outcome.err);
    for (size_t life = 0; life < COUNT_OF(started_ns); life++) {
        assert_contains(save_path(json_array_get(saves, life), ".perfspy"), "-sh-exit.perfspy");
        cr_assert_gt(save_number(json_array_get(saves, life), "ts_ns"), started_ns[life]);
    }
    json_decref(saves);
}

static size_t count_files(const char *ending)
{
    size_t count = 0;
    for (const char *at = list_scratch(); (at = strstr(at, ending)); at++)
        count++;
    return count;
}

Test(saving, keep_removes_only_this_runs_saves_and_a_period_never_evicts_a_trigger)
{
    require_root("attaching");
    scratch_write(OLD "-every.svg", "of an earlier run");
    const char *pid = start_sleeper("idle");
    struct process watch = start_sampling(ARGV(WATCH, "-p", pid, "--idle", "--every", "100ms", "--keep", "2"));
    assert_outcome(run(WATCH, "--keep", "1", "--", "true"), 0, "the target exited: saved");
    ask(&watch, SIGUSR2, "SIGUSR2: saved");
    const char *out = scratch_format("/proc/%d/fd/%d", getpid(), watch.out_fd);
    command_run(
        ARGV("sh", "-c", "until [ $(sed -n '/\"signal\"/,$p' \"$0\" | wc -l) -gt 4 ]; do sleep 0.05; done", out));
    struct outcome outcome = stop(&watch);

    cr_assert_eq(access(OLD "-every.svg", F_OK), 0);
    cr_assert_eq(count_files("-true-exit."), 2);
    cr_assert_eq(count_files("-sh-signal."), 2);
    cr_assert_eq(count_files("-sh-end."), 2);
    cr_assert_eq(count_files("-sh-every."), 4);
    json_t *saves = saves_parse(outcome.out, "every");
    for (size_t age = 1; age <= 2; age++)
        cr_assert_eq(access(save_path(json_array_get(saves, json_array_size(saves) - age), ".svg"), F_OK), 0);
    json_decref(saves);
}

Test(saving, a_folder_behind_a_strangers_link_is_refused_before_the_command_runs)
{
    require_root("giving a link away");
    cr_assert(mkdir("real", S_IRWXU) == 0 && symlink("real", "ours") == 0 && symlink("real", "theirs") == 0);
    cr_assert_eq(lchown("theirs", STRANGER_ID, STRANGER_ID), 0);
    assert_outcome(run(WATCH, "--dir", "theirs/saves", "--", "touch", "real/ran"), 1, "link that another user");
    cr_assert_str_empty(command_run(ARGV("ls", "-A", "real")));
    assert_outcome(run(WATCH, "--dir", "ours/saves/", "--", "true"), 0, " ours/saves/2");
}

Test(saving, a_mistake_exits_2_with_its_cause_and_makes_no_folder)
{
    static const struct {
        const char *words[5], *message;
    } mistakes[] = {
        {{"--window", "1ms"}, "the least is 100ms"},
        {{"--keep", "0"}, "above 0, or all"},
        {{"-f", "png"}, "unknown format 'png'"},
        {{"--on-span", "frame"}, "expected NAME:TIME"},
        {{"--on-span", "ui::frame"}, "expected a time"},
        {{"--on-hold", "1ms"}, "once a millisecond"},
        {{"--on-hold", "9ms", "--mode", "cpu"}, "--on-hold cannot be combined with --mode cpu"},
        {{"--on-hold", "9ms", "--after", "30s"}, "no room in the window"},
        {{"--pause", "0"}, "--pause needs --on-hold or --on-span"},
        {{"--token-file", "token"}, "--token-file needs --listen"},
        {{"--pgrep", "x"}, "more than one kind of target"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        const char *const *start = command_join(ARGV(WATCH, "--dir", "saves"), mistakes[i].words);
        assert_outcome(process_run(command_join(start, ARGV("--", "true"))), 2, mistakes[i].message);
    }
    cr_assert_str_empty(list_scratch());
}
