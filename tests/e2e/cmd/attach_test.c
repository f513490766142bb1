#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sampler/target/proc.h"
#include "support/cli.h"
#include "support/workload.h"

TestSuite(attach, .init = enter_scratch);

#define BRIEFLY "-d", "50ms", "-o", "out.folded"

Test(attach, a_missing_process_is_named_and_an_older_output_survives)
{
    scratch_write("out.folded", "older");
    assert_outcome(run(RECORD, BRIEFLY, "-p", "2147483647"), 1, "cannot attach to 2147483647: no such process");
    cr_assert_str_eq(scratch_read("out.folded"), "older");
    cr_assert_str_eq(list_scratch(), "out.folded\n");
}

Test(attach, a_zombie_is_said_to_have_exited)
{
    struct process zombie = process_start(ARGV("true"));
    siginfo_t info;
    cr_assert_eq(waitid(P_PID, (id_t)zombie.pid, &info, WEXITED | WNOWAIT), 0);
    assert_outcome(run(RECORD, BRIEFLY, "-p", scratch_format("%d", zombie.pid)), 1, "zombie");
}

Test(attach, a_thread_id_leads_to_its_process)
{
    pid_t pid = workload_start("competing").pid;
    pid_list threads = {0};
    proc_list_threads(pid, &threads);
    scratch_own(threads.items);
    cr_assert_gt(threads.count, 1);
    assert_outcome(run(RECORD, BRIEFLY, "-p", scratch_format("%d", threads.items[1])), 1,
                   scratch_format("Use --pid %d, and add --thread %d", pid, threads.items[1]));
}

Test(attach, perfspy_does_not_sample_itself)
{
    assert_outcome(run("sh", "-c", "exec \"$0\" record -p $$", perfspy_path()), 1, "perfspy itself");
}

Test(attach, another_tracer_is_named)
{
    require_program("strace");
    const char *pid = start_sleeper("traced");
    struct process strace = process_start(ARGV("strace", "-p", pid));
    process_await_output(&strace, "attached");
    assert_outcome(run(RECORD, BRIEFLY, "--backend", "ptrace", "-p", pid), 1,
                   scratch_format("strace (pid %d) is already tracing it\n  Stop strace", strace.pid));
}

Test(attach, another_users_process_needs_sudo)
{
    const char *perfspy = perfspy_for_stranger();
    struct outcome outcome = run(AS_STRANGER, perfspy, "record", BRIEFLY, "-p", start_sleeper("root's"));
    assert_outcome(outcome, 1, "belongs to another user (root)");
    assert_contains(outcome.err, "sudo");
}

Test(attach, an_undumpable_process_is_said_to_be_so)
{
    const char *perfspy = perfspy_for_stranger();
    int ready[2];
    cr_assert_eq(pipe(ready), 0);
    pid_t pid = fork();
    if (pid == 0) {
        if (setgid(STRANGER_ID) == 0 && setuid(STRANGER_ID) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0 &&
            prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && write(ready[1], "", 1) == 1)
            pause();
        _exit(1);
    }
    close(ready[1]);
    char byte;
    cr_assert_eq(read(ready[0], &byte, 1), 1);
    assert_outcome(run(AS_STRANGER, perfspy, "record", BRIEFLY, "-p", scratch_format("%d", pid)), 1, "not dumpable");
}

Test(attach, without_capabilities_ebpf_names_them_and_auto_takes_ptrace)
{
    const char *perfspy = perfspy_for_stranger();
    assert_outcome(run(AS_STRANGER, perfspy, "record", "--nonblocking", "--", "touch", "ran"), 1,
                   "lacks CAP_BPF and CAP_PERFMON");
    cr_assert_str_eq(list_scratch(), "perfspy\n");
    struct outcome outcome = run(AS_STRANGER, perfspy, "record", "--", "true");
    assert_outcome(outcome, 0, "with ptrace");
    assert_contains(outcome.err, "CAP_BPF");
}

Test(attach, a_32_bit_program_is_refused)
{
    require_program("gcc");
    /* write(1, "ready\n", 6), then pause(). */
    scratch_write("old.c",
                  "void _start(void) { int call = 4;\n"
                  "  __asm__ volatile(\"int $0x80\" : \"+a\"(call) : \"b\"(1), \"c\"(\"ready\\n\"), \"d\"(6));\n"
                  "  for (;;) { call = 29; __asm__ volatile(\"int $0x80\" : \"+a\"(call)); } }\n");
    scratch_write("probe.c", "void _start(void) { __asm__ volatile(\"int $0x80\" : : \"a\"(1), \"b\"(0)); }\n");
    const char *build = "for name in old probe; do gcc -m32 -nostdlib -static -o $name $name.c; done && ./probe";
    if (run("sh", "-c", build).status != 0)
        cr_skip_test("this machine cannot build or run 32-bit programs");
    const char *pid = scratch_format("%d", workload_start_command(ARGV("./old")).pid);
    assert_outcome(run(RECORD, BRIEFLY, "-p", pid), 1, "(old): it is a 32-bit program");
}

static const char *unique_word(void)
{
    return scratch_format("needle-%d-", getpid());
}

Test(attach, pgrep_matches_neither_perfspy_nor_its_ancestors)
{
    struct outcome outcome = run("sh", "-c", "\"$0\" record --pgrep \"$1\"; exit $?", perfspy_path(), unique_word());
    assert_outcome(outcome, 1, "no process matches");
}

Test(attach, pgrep_lists_and_refuses_several_matches_unless_told_which)
{
    const char *word = unique_word();
    const char *older = start_sleeper(word), *newer = start_sleeper(scratch_format("%s\033[2J", word));
    struct outcome refusal = run(RECORD, BRIEFLY, "--pgrep", word);
    assert_outcome(refusal, 1, "2 processes match");
    assert_contains(refusal.err, scratch_format("%s  sh -c", older));
    assert_contains(refusal.err, scratch_format("%s  sh -c", newer));
    assert_lacks(refusal.err, "\033");
    assert_outcome(run(RECORD, BRIEFLY, "--pgrep", word, "--newest"), 0, scratch_format("(pid %s) at", newer));
    assert_outcome(run(RECORD, BRIEFLY, "--pgrep", word, "--all"), 0, scratch_format("(pid %s) and 1 more", older));
}

Test(attach, doctor_predicts_the_backend_that_record_takes)
{
    json_t *report = parse_json(command_run(ARGV(perfspy_path(), "doctor", "--json")));
    const char *backend = json_string_value(json_object_get(report, "backend"));
    cr_assert_not_null(backend);
    assert_outcome(run(RECORD, "--", "true"), 0, scratch_format("Hz with %s", backend));
    json_decref(report);
}

Test(attach, doctor_tells_a_plain_user_what_is_missing_and_the_fix)
{
    const char *report = command_run(ARGV(AS_STRANGER, perfspy_for_stranger(), "doctor"));
    assert_contains(report, "no   sample with eBPF");
    assert_contains(report, "lacks CAP_BPF and CAP_PERFMON\n       Run perfspy with sudo");
    assert_contains(report, "yes  sample a launched command with ptrace");
    assert_contains(report, "no   sample other users' processes");
}
