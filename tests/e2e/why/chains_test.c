#include <math.h>

#include "base/memory.h"
#include "support/why.h"

TestSuite(chains, .init = enter_scratch);

#define WHY perfspy_path(), "why"
#define WAIT_CHAIN "--", workload_path("wait_chain"), "0.5"

static bool is(const json_t *object, const char *key, const char *expected)
{
    return strcmp(string_at(object, key), expected) == 0;
}

Test(chains, a_wait_is_followed_through_a_thread_to_another_process_and_never_to_an_idle_one)
{
    backend_select("ebpf");
    const json_t *result = why_run(ARGV(WHY, "-s", "--thread", "request", WAIT_CHAIN));
    const json_t *causes = array_at(result, "causes");
    cr_assert(blamed_ms(result, "compress") > 0 && blamed_ms(result, "fetch") > 0, "%s", show(causes));
    for (ITEMS(cause, causes)) {
        const json_t *victim = json_object_get(cause, "victim"), *chain = array_at(cause, "chain");
        const json_t *worker = json_array_get(chain, 0), *root = root_cause(cause);
        cr_assert(is(victim, "thread", "request"));
        for (ITEMS(link, chain))
            cr_assert_not(is(link, "thread", "idle"), "%s", show(cause));
        if (!has_frame(root, "compress") && !has_frame(root, "fetch"))
            continue;
        cr_assert(json_array_size(chain) == 2 && has_frame(victim, "ask_worker"), "%s", show(cause));
        cr_assert(is(worker, "thread", "worker") && is(worker, "via", "condition") && has_frame(worker, "call_child"));
        cr_assert(is(root, "via", "pipe") && is(root, "evidence", "releaser"), "%s", show(root));
        cr_assert_neq(number_at(root, "pid"), number_at(victim, "pid"));
    }
}

Test(chains, a_saved_recording_gives_the_same_causes_in_words_and_pictures)
{
    backend_select("ebpf");
    const json_t *live =
        why_run(ARGV(WHY, "-s", "--thread", "request", "-o", "all.perfspy", "-o", "causes.svg", WAIT_CHAIN));
    const json_t *saved = why_run(ARGV(WHY, "all.perfspy", "--thread", "request"));
    cr_assert(json_equal(array_at(live, "causes"), array_at(saved, "causes")));
    assert_contains(scratch_read("causes.svg"), "<title>Critical path, by root cause</title>");

    struct outcome outcome = run(WHY, "all.perfspy", "--thread", "request", "-o", "-");
    assert_outcome(outcome, 0, ", in ask_worker\n");
    assert_contains(outcome.err, "%  on a condition, for worker (tid ");
    assert_contains(outcome.err, "), which waited in call_child  [releaser]\n       on a pipe, for wait_chain (pid ");
    assert_contains(outcome.err, "%  … for wait_chain (pid ");
    assert_contains(outcome.err, "), asleep on a timer in fetch  [releaser]\n");
    struct folded picture = folded_parse(outcome.out);
    assert_some(&picture, "serve;compress");
    assert_none(&picture, "idle");
    cr_assert_float_eq(picture.total * 1000 / number_at(live, "rate_hz"), number_at(live, "total_ms"), 1);

    /* --thread chose the victim, and the file has the rest too. */
    const char *idle = command_run(ARGV(WHY, "all.perfspy", "--thread", "idle"));
    assert_contains(idle, " and 3 other threads waited ");
    /* On a busy machine, a last sample may find them woken by the process's exit. */
    assert_contains(idle, strstr(idle, " awake\n") ? "cause unknown" : "cause unknown: the wait had not ended");
    assert_outcome(run(WHY, "all.perfspy", "--thread", "reqest"), 1, "\n    request (tid ");

    const char *usual = command_run(ARGV(WHY, "all.perfspy"));
    assert_lacks(usual, "call_child");
    assert_contains(usual, "Left out, as idle threads wait there too: ");
    assert_contains(usual, " on a condition");
}

Test(chains, a_waker_that_is_not_sampled_is_named_with_how_to_include_it)
{
    backend_select("ebpf");
    const json_t *result = why_run(ARGV(WHY, "--thread", "request", WAIT_CHAIN));
    const json_t *cause = first_cause(result), *child = root_cause(cause);
    cr_assert(is(cause, "end", "not-sampled") && json_is_true(json_object_get(cause, "is_partial")), "%s", show(cause));
    cr_assert(is(child, "thread", "wait_chain") && json_array_size(array_at(child, "stack")) == 0);
    assert_contains(string_at(result, "summary"), scratch_format("add -p %.0f, or -s", number_at(child, "pid")));
}

Test(chains, a_thread_s_own_sleep_and_work_are_on_its_critical_path)
{
    backend_select("ebpf");
    const json_t *result = why_run(ARGV(WHY, "-s", "--thread", "wait_chain", WAIT_CHAIN));
    const json_t *causes = array_at(result, "causes"), *own = json_array_get(array_at(result, "own"), 0);
    cr_assert(has_frame(json_object_get(own, "victim"), "compress"), "%s", show(own));
    bool has_nap = false;
    for (ITEMS(cause, causes)) {
        const json_t *victim = json_object_get(cause, "victim"), *root = root_cause(cause);
        has_nap |= has_frame(victim, "fetch") && is(root, "via", "timer") && has_frame(root, "fetch") &&
                   number_at(root, "tid") == number_at(victim, "tid");
    }
    cr_assert(has_nap, "%s", show(causes));
    cr_assert_float_eq(number_at(result, "waited_ms") + number_at(result, "own_ms"), number_at(result, "total_ms"), 1);
}

Test(chains, spans_choose_the_time_to_explain)
{
    require_x86_64("tracing native functions");
    backend_select("ebpf");
    struct workload chain = workload_start("wait_chain");
    const json_t *all =
        why(&chain, "--trace", "call_child", "--span", "call_child", "-d", "500ms", "-o", "all.perfspy");
    const json_t *causes = array_at(all, "causes");
    cr_assert_str_eq(string_at(root_cause(first_cause(all)), "via"), "pipe");
    for (ITEMS(cause, causes))
        cr_assert(is(json_object_get(cause, "victim"), "thread", "worker"), "%s", show(cause));
    cr_assert_eq(number_at(why_run(ARGV(WHY, "all.perfspy", "--slower-than", "1m")), "total_ms"), 0);
    const json_t *other = why_run(ARGV(WHY, "all.perfspy", "--span", "call_child", "--thread", "idle"));
    cr_assert_eq(number_at(other, "total_ms"), 0);
}

TestEachBackend(chains, a_mutex_is_followed_to_its_owner)
{
    struct workload convoy = workload_start("lock_convoy");
    const json_t *result = why(&convoy, "--duration", "500ms"), *causes = array_at(result, "causes");
    bool has_owner = false;
    for (ITEMS(cause, causes)) {
        const json_t *root = root_cause(cause);
        has_owner |= has_frame(root, "flush*") && is(root, "evidence", "owner") && is(root, "lock", "g_cache") &&
                     is(cause, "end", "timer");
    }
    cr_assert(has_owner, "%s", show(causes));
}

TestEachBackend(chains, a_deadlock_is_called_one)
{
    struct workload deadlock = start_deadlock(2);
    const char *text = command_run(perfspy_command("why", &deadlock, "--thread", "latecomer", "--duration", "300ms"));
    assert_contains(text, "on a lock (g_first), for diner 1 (tid ");
    assert_contains(text, "on a lock (g_second), for diner 2 (tid ");
    assert_contains(text, ") again: a deadlock  [owner]\n");
}

Test(chains, without_ebpf_a_condition_is_unknown_and_the_summary_says_what_it_needs)
{
    const json_t *result = why_run(ARGV(WHY, "--backend", "ptrace", "-s", "--thread", "request", WAIT_CHAIN));
    cr_assert_gt(number_at(result, "unknown_ms"), number_at(result, "waited_ms") / 2, "%s", show(result));
    cr_assert_eq(blamed_ms(result, "compress"), 0);
    assert_contains(string_at(result, "summary"), "need eBPF");
}

TestEachBackend(chains, with_no_wait_for_a_lock_it_says_what_was_left_out)
{
    const char *text = command_run(ARGV(WHY, "--backend", backend_selected(), "--", "sleep", "0.2"));
    assert_contains(text, "Nothing to explain: no sample found a thread waiting for a lock");
    assert_contains(text, " on a timer");
    assert_contains(text, "--thread NAME");
}

/* Of the thread's uninterruptible sleeps, the share that is put down to the disk; or NAN if it had next to none. */
static double disk_share(const json_t *result, const char *thread)
{
    double all_ms = 0, disk_ms = 0;
    const char *const lists[] = {"causes", "unknown"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (ITEMS(cause, array_at(result, lists[i]))) {
            const json_t *victim = json_object_get(cause, "victim");
            double ms = is(victim, "thread", thread) && is(victim, "state", "disk") ? number_at(cause, "waited_ms") : 0;
            all_ms += ms;
            disk_ms += is(cause, "end", "disk") ? ms : 0;
        }
    }
    return all_ms >= 20 ? disk_ms / all_ms : NAN;
}

TestEachBackend(chains, an_uninterruptible_sleep_is_the_disks_only_if_it_is_for_storage)
{
    struct workload workload = workload_start("uninterruptible", scratch_path(""));
    const json_t *result = why(&workload, "--thread", "*", "--duration", "900ms");
    double grace = disk_share(result, "grace"), sync = disk_share(result, "sync");
    cr_assert_not(grace > 0.2 || sync < 0.8 || disk_share(result, "direct") < 0.5, "%s", show(result));
    if (isnan(grace) || isnan(sync))
        cr_skip_test("there is one CPU, or the scratch folder is on no disk");
}

Test(chains, a_file_that_cannot_answer_says_how_to_record_one)
{
    command_run(ARGV(RECORD, "-o", "cpu.perfspy", "--", "true"));
    assert_outcome(run(WHY, "cpu.perfspy"), 1, "it has CPU time");
    assert_outcome(run(WHY, scratch_write("a.folded", "main;f 1\n")), 1, "perfspy why --pid PID -o FILE.perfspy");
    assert_outcome(run(WHY, "a.folded", "--pid", "1"), 2, "not both");
    assert_outcome(run(WHY, "a.folded", "-d", "1"), 2, "--from and --to");
    assert_outcome(run(WHY, "a.folded", "-o", "a.folded"), 2, "the same file");
    assert_outcome(run(WHY), 2, "no target given");
}

Test(chains, a_wrong_span_does_not_lose_the_recording)
{
    assert_outcome(run(WHY, "--span", "frame", "-o", "kept.perfspy", "--", "sleep", "0.1"), 1, "needs spans");
    assert_contains(command_run(ARGV(WHY, "kept.perfspy", "--thread", "sleep")), "asleep on a timer");
}
