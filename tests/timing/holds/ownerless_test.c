/* Locks that do not record their owner. */
#include "support/locks.h"

static void require_watchpoints(void)
{
    require_x86_64("watching the writes to a lock");
    backend_select("ebpf");
}

Test(ownerless, a_spinlock_is_followed_by_a_watchpoint, .init = require_watchpoints)
{
    struct workload spin = workload_start("spin_lock");
    struct folded profile = record(&spin, "--lock-held", "g_spin", "--rate", "1000", "--duration", "800ms");
    double long_pct = workload_figure(&spin, "long_pct");
    assert_share(&profile, "^;[lock g_spin];...;hold_long", long_pct);
    assert_share(&profile, "^;[lock g_spin];...;hold_short", 100 - long_pct);
    assert_none(&profile, "rest");
}

Test(ownerless, so_is_a_rust_mutex, .init = require_watchpoints)
{
    const char *path = workload_compile("rustc", "rust_mutex.rs", "-O", "-g");
    struct workload rust = workload_start_command(ARGV(path, WORKLOAD_UNTIL_FINISHED));
    struct folded profile =
        record(&rust, "--lock-held", "rust_mutex::JOURNAL", "--rate", "1000", "--duration", "800ms");
    assert_share_at_least(&profile, "rust_mutex::post", 50);
    assert_share_at_least(&profile, "rust_mutex::peek", 10);
    assert_none(&profile, "rust_mutex::rest");
    assert_none(&profile, "*lock_contended*;...;[waiting for *]");
}

Test(ownerless, one_that_is_too_hot_is_given_up_with_a_note, .init = require_watchpoints)
{
    struct workload spin = workload_start("spin_lock", "hot");
    struct folded profile = record(&spin, "--lock-held", "g_spin", "--rate", "1000", "--duration", "1s");
    assert_contains(profile.messages, "too often");
    /* It is held nearly all the time, so guessing would give about 1,000. */
    cr_assert_lt(profile.total, 500);
    workload_finish(&spin);
}

Test(ownerless, ptrace_says_that_it_takes_ebpf)
{
    backend_select("ptrace");
    struct workload spin = workload_start("spin_lock");
    struct outcome outcome =
        process_run(perfspy_command("record", &spin, BRIEFLY, "--lock-held", "g_spin", "-f", "folded", "-o", "-"));
    cr_assert_str_empty(outcome.out);
    cr_assert(strcasestr(strstr(outcome.err, "g_spin") ?: "", "ebpf"), "%s", outcome.err);
}
