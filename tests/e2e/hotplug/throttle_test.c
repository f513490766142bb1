#include "support/cli.h"
#include "support/recording.h"

#define LIMIT_PATH "/proc/sys/kernel/perf_event_max_sample_rate"

static void set_limit(const char *rate_hz)
{
    command_run(ARGV("sh", "-c", "echo $0 > $1", rate_hz, LIMIT_PATH));
}

Test(throttle, what_the_kernel_drops_is_lost_and_explained_by_ebpf)
{
    if (!getenv("PERFSPY_DISPOSABLE_MACHINE"))
        cr_skip_test("it lowers the whole machine's limit on perf samples: use scripts/old-kernel");
    backend_select("ebpf");
    struct workload chain = workload_start("chain");
    const char *earlier = scratch_read(LIMIT_PATH);
    set_limit("250");
    struct folded profile = record(&chain, "--rate", "2000", "--duration", "1s");
    set_limit(earlier);
    double due = 2 * recording_figure(&profile, "target_cpu_ms"), lost = recording_figure(&profile, "lost");
    cr_assert_gt(lost, due / 2);
    cr_assert_float_eq(profile.total + lost, due, due / 50);
    assert_contains(profile.messages, "kernel.perf_event_max_sample_rate");
}
