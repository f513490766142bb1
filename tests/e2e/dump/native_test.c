/* perfspy dump, on native programs. */
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dump.h"

#define CHAIN_STACK "main;outer;middle;leaf"

enum {
    MAX_ATTEMPTS = 100
};

/* A workload is ready a moment before its threads are in place. */
static const json_t *dump_once_settled(const struct workload *workload, const char *pattern, int count)
{
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        const json_t *dump = dump_json(workload);
        if (dump_count(dump, pattern) == count)
            return dump;
    }
    cr_assert_fail("never %d threads in %s:\n%.3000s", count, pattern, dump_text(workload));
    return NULL;
}

TestEachBackend(native, json_has_the_promised_keys)
{
    struct workload chain = workload_start("chain");
    const json_t *dump = dump_once_settled(&chain, CHAIN_STACK, 1), *thread = dump_thread(dump, "chain");
    cr_assert_eq(json_integer_value(json_object_get(thread, "pid")), chain.pid);
    cr_assert_eq(json_integer_value(json_object_get(thread, "tid")), chain.pid);
    assert_contains(dump_string(thread, "state"), "runn");
    cr_assert_str_empty(dump_joined(thread, "holds"));
    cr_assert(json_is_null(json_object_get(thread, "waits_for")));
    cr_assert_str_empty(dump_joined(dump, "deadlocks"));
    workload_finish(&chain);
}

TestEachBackend(native, text_starts_at_the_leaf_and_has_lines)
{
    struct workload chain = workload_start("chain");
    dump_once_settled(&chain, CHAIN_STACK, 1);
    const char *text = dump_text(&chain);
    assert_contains(text, scratch_format("Process %d: %s", chain.pid, workload_path("chain")));
    assert_contains(text, scratch_format("Thread %d \"chain\": runn", chain.pid));
    assert_contains(text, "    leaf (chain.c:");
    assert_contains(strstr(text, "    leaf (chain.c:"), "    main (chain.c:");
    assert_lacks(text, "Python");
}

TestEachBackend(native, shows_a_thousand_threads_and_wakes_none)
{
    struct workload crowd = workload_start("many_threads");
    const json_t *dump = dump_once_settled(&crowd, "idle_worker;...;*read*", 996);
    cr_assert_eq(json_array_size(json_object_get(dump, "threads")), (size_t)workload_count_threads(&crowd, "RSD"));
    workload_finish(&crowd);
}

TestEachBackend(native, interrupts_no_blocking_call)
{
    struct workload eintr = workload_start("eintr");
    for (int round = 0; round < 5; round++)
        assert_contains(dump_text(&eintr), ": sleeping\n");
    workload_finish(&eintr);
}

TestEachBackend(native, a_stopped_process_is_shown_and_stays_stopped)
{
    struct workload chain = workload_start("chain");
    dump_once_settled(&chain, CHAIN_STACK, 1);
    siginfo_t info;
    kill(chain.pid, SIGSTOP);
    cr_assert_eq(waitid(P_PID, (id_t)chain.pid, &info, WSTOPPED), 0);
    const json_t *thread = dump_thread(dump_json(&chain), "chain");
    cr_assert_str_eq(dump_string(thread, "state"), "stopped");
    assert_contains(dump_joined(thread, "stack"), CHAIN_STACK);
    /* A thread that a tracer lets go of runs in the kernel for a moment, on its way back to the stop. */
    for (int attempt = 0; !workload_count_threads(&chain, "T"); attempt++, usleep(10000))
        cr_assert_lt(attempt, 10 * MAX_ATTEMPTS, "it is no longer stopped");
    kill(chain.pid, SIGCONT);
    workload_finish(&chain);
}

Test(native, kernel_frames_show_where_a_thread_sleeps)
{
    backend_select("ebpf");
    struct workload hung = start_hung(python_system(), NULL);
    const char *stack = dump_joined(dump_thread(dump_json(&hung, "--kernel"), "MainThread"), "stack");
#ifdef SYS_pause
    assert_contains(stack, "sys_pause_[k]");
#else
    assert_contains(stack, "sys_ppoll_[k]");
#endif
}

Test(native, a_target_can_be_found_by_its_command_line)
{
    const char *word = scratch_format("dump-target-%d", getpid()), *program = PERFSPY_PROGRAM;
    struct workload chain = workload_start("chain", word);
    assert_contains(command_run(ARGV(program, "dump", "--pgrep", word)), scratch_format("Process %d:", chain.pid));
}

Test(native, a_thread_glob_that_matches_nothing_is_an_error)
{
    struct workload chain = workload_start("chain");
    const char *program = PERFSPY_PROGRAM, *pid = scratch_format("%d", chain.pid);
    struct outcome outcome = process_run(ARGV(program, "dump", "-p", pid, "--thread", "absent"));
    cr_assert_eq(outcome.status, 1);
    assert_contains(outcome.err, "matches --thread");
    cr_assert_str_empty(outcome.out);
}
