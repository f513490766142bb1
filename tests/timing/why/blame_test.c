/* The workloads count over their whole run, so perfspy launches them. */
#include "base/memory.h"
#include "support/why.h"

static void use_ebpf(void)
{
    backend_select("ebpf");
}

TestSuite(blame, .init = use_ebpf);

/* With --json, a launched command's output goes to stderr. */
static double figure(const struct outcome *outcome, const char *key)
{
    const char *found = strstr(outcome->err, scratch_format("%s=", key));
    cr_assert_not_null(found, "no %s in:\n%s", key, outcome->err);
    return strtod(strchr(found, '=') + 1, NULL);
}

/* The waiting during the function's holds while a woken waiter had no CPU. The workload puts that down to the holder,
 * and perfspy may call it handing over. It is large only on a busy machine. */
static double contested_ms(const char *recording, const char *function)
{
    const char *sql = scratch_format(
        "SELECT total(weight) * 1000 / (SELECT rate_hz FROM profile) AS ms FROM thread_sample WHERE wait_kind = 'lock' "
        "AND tick IN (SELECT tick FROM thread_sample WHERE wait_kind = 'lock' AND state = 'runnable') "
        "AND tick IN (SELECT tick FROM thread_sample JOIN call_path USING (stack_id) WHERE instr(path, '%s'))",
        function);
    return strtod(strchr(command_run(ARGV(perfspy_path(), "query", "--csv", recording, sql)), '\n'), NULL);
}

Test(blame, a_convoy_on_a_lock_with_no_owner_is_put_down_to_its_slow_holders)
{
    const char *path = workload_compile("rustc", "ownerless_convoy.rs", "-O", "-g");
    const char *recording = scratch_path("convoy.perfspy");
    struct outcome outcome = run(perfspy_path(), "why", "--json", "-o", recording, "--", path, "4");
    const json_t *result = why_parse(outcome.out);
    const char *const holders[] = {"flush", "compact"};
    for (size_t i = 0; i < COUNT_OF(holders); i++) {
        double true_ms = figure(&outcome, scratch_format("%s_ms", holders[i]));
        const char *function = scratch_format("ownerless_convoy::%s", holders[i]);
        double found_ms = blamed_ms(result, function), allowed_ms = contested_ms(recording, function);
        cr_assert(found_ms <= 1.1 * true_ms && found_ms + allowed_ms >= 0.9 * true_ms,
                  "%s: %.0f ms, and %.0f ms contested, for %.0f", function, found_ms, allowed_ms, true_ms);
    }
    cr_assert_lt(blamed_ms(result, "ownerless_convoy::parse"), 0.05 * number_at(result, "waited_ms"));
}

Test(blame, a_chain_through_a_condition_and_a_pipe_has_the_shares_of_its_far_end)
{
    struct outcome outcome =
        run(perfspy_path(), "why", "--json", "-s", "--thread", "request", "--", workload_path("wait_chain"), "2");
    const json_t *result = why_parse(outcome.out);
    const char *const functions[] = {"compress", "fetch"};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        double true_pct = 100 * figure(&outcome, scratch_format("%s_ms", functions[i])) / figure(&outcome, "waited_ms");
        double found_pct = 100 * blamed_ms(result, functions[i]) / number_at(result, "waited_ms");
        cr_assert_float_eq(found_pct, true_pct, 5, "%s: %.1f%% for %.1f%%", functions[i], found_pct, true_pct);
    }
}
