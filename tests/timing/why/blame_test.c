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

Test(blame, a_convoy_on_a_lock_with_no_owner_is_put_down_to_its_slow_holders)
{
    const char *path = workload_compile("rustc", "ownerless_convoy.rs", "-O", "-g");
    struct outcome outcome = run(perfspy_path(), "why", "--json", "--", path, "4");
    const json_t *result = why_parse(outcome.out);
    const char *const holders[] = {"flush", "compact"};
    for (size_t i = 0; i < COUNT_OF(holders); i++) {
        double true_ms = figure(&outcome, scratch_format("%s_ms", holders[i]));
        double found_ms = blamed_ms(result, scratch_format("ownerless_convoy::%s", holders[i]));
        cr_assert_float_eq(found_ms, true_ms, 0.1 * true_ms, "%s: %.0f ms for %.0f", holders[i], found_ms, true_ms);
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
