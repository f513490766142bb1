#include <signal.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "support/cli.h"
#include "support/workload.h"

TestSuite(launch, .init = enter_scratch);

Test(launch, the_commands_output_and_exit_status_are_ours)
{
    struct outcome outcome = run(RECORD, "--", "sh", "-c", "echo hello; exit 7");
    assert_outcome(outcome, 7, "wrote sh-");
    cr_assert_str_eq(outcome.out, "hello\n");
    assert_outcome(run(RECORD, "--backend", "ptrace", "--", "sh", "-c", "kill -KILL $$"), 128 + SIGKILL, "wrote sh-");
    assert_outcome(run("env", "--ignore-signal=CHLD", RECORD, "--", "false"), 1, "wrote false-");
    assert_outcome(run("env", "--ignore-signal=CHLD", RECORD, "--", "true"), 0, "wrote true-");
}

Test(launch, a_command_that_cannot_run_leaves_older_outputs_alone)
{
    scratch_write("a.svg", "older");
    scratch_write("plain", "");
    cr_assert_eq(chmod(scratch_write("script", "#!/absent\n"), 0755), 0);
    assert_outcome(run(RECORD, "-o", "a.svg", "--", "./absent"), 1, "cannot run ./absent: No such file");
    assert_outcome(run(RECORD, "-o", "a.svg", "--", "./plain"), 1, "Permission denied");
    assert_outcome(run(RECORD, "-o", "a.svg", "--backend", "ptrace", "--", "./script"), 1, "interpreter");
    cr_assert_str_eq(scratch_read("a.svg"), "older");
}

Test(launch, the_command_inherits_what_it_would_without_us)
{
    const char *const *setup =
        ARGV("prlimit", "--nofile=200:", "env", "--ignore-signal=CHLD,HUP", "--block-signal=USR1");
    const char *const *const probes[] = {
        ARGV("grep", "-hE", "^(Sig(Blk|Ign)|Max )", "/proc/self/status", "/proc/self/limits"),
        ARGV("ls", "/proc/self/fd"),
    };
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        const char *alone = command_run(command_join(setup, probes[i]));
        const char *sampled = command_run(command_join(command_join(setup, ARGV(RECORD, "--")), probes[i]));
        cr_assert_str_eq(sampled, alone, "%s\nis not\n%s", sampled, alone);
    }
}

Test(launch, under_sudo_the_command_is_the_callers_and_is_still_sampled)
{
    require_root("switching users");
    const char *script = "echo $(id -u) $(id -G) $USER $LOGNAME; grep CapEff /proc/self/status";
    cr_assert_str_eq(command_run(ARGV(UNDER_SUDO, RECORD, "--", "sh", "-c", script)),
                     STRANGER " " STRANGER " stranger stranger\nCapEff:\t0000000000000000\n");
    command_run(ARGV("install", "-m", "755", workload_path("chain"), "chain"));
    const char *folded =
        command_run(ARGV(UNDER_SUDO, RECORD, "--backend", "ptrace", "-r", "1000", "-o", "-", "--", "./chain", "0.3"));
    assert_contains(folded, ";main;");
}

Test(launch, when_the_duration_ends_first_the_outputs_are_written_and_the_command_is_awaited)
{
    cr_assert_eq(mkfifo("go", 0600), 0);
    struct process perfspy =
        process_start(ARGV(RECORD, "-d", "20ms", "-o", "a.svg", "--", "sh", "-c", "read status < go; exit $status"));
    process_await_output(&perfspy, "waiting for sh");
    assert_contains(scratch_read("a.svg"), "</svg>");
    scratch_write("go", "9\n");
    assert_outcome(process_finish(&perfspy), 9, "wrote a.svg");
}

Test(launch, a_child_that_outlives_the_command_does_not_keep_us)
{
    cr_assert_eq(mkfifo("go", 0600), 0);
    struct outcome outcome = run(RECORD, "-s", "-o", "a.svg", "--", "sh", "-c", "read line < go & exit 3");
    scratch_write("go", "\n");
    assert_outcome(outcome, 3, "wrote a.svg");
}

Test(launch, json_has_stdout_to_itself_and_agrees_with_the_profile)
{
    struct outcome outcome = run(RECORD, "--json", "-r", "1000", "-o", "a.folded", "--", workload_path("chain"), "0.3");
    assert_outcome(outcome, 0, "ready");
    json_t *result = parse_json(outcome.out);
    const char *const numbers[] = {"duration_s",      "lost",       "truncated",     "unnamed",   "late_ticks",
                                   "restarted_calls", "sampled_ms", "target_cpu_ms", "own_cpu_ms"};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        cr_assert(json_is_number(json_object_get(result, numbers[i])), "no %s", numbers[i]);
    int samples, rate_hz;
    const char *path;
    cr_assert_eq(json_unpack(result, "{s:i, s:i, s:[s!], s:[]}", "samples", &samples, "rate_hz", &rate_hz, "outputs",
                             &path, "notes"),
                 0);
    cr_assert_eq(rate_hz, 1000);
    cr_assert_gt(samples, 0);
    cr_assert_str_eq(command_run(ARGV("awk", "{ total += $NF } END { print total }", path)),
                     scratch_format("%d\n", samples));
    json_decref(result);
}
