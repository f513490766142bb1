/* Each function gets its true share of the samples, and the samples add up to the CPU time used. */
#include <math.h>
#include <sched.h>

#include "support/recording.h"

static void assert_within_3_pct(double measured_ms, double true_ms)
{
    cr_assert(fabs(measured_ms - true_ms) <= 0.03 * true_ms, "sampled %.0f ms of a true %.0f ms", measured_ms, true_ms);
}

TestEachBackend(shares, add_up_to_the_cpu_time_of_a_command)
{
    struct folded profile = record_command("--rate", "2000", "--", workload_path("exec_chain"), "1.5");
    assert_within_3_pct(profile.total / 2000 * 1000, 1500);
    assert_within_3_pct(recording_figure(&profile, "sampled_ms"), 1500);
}

TestEachBackend(shares, add_up_to_the_cpu_time_of_several_threads)
{
    struct workload competing = workload_start("competing");
    struct folded profile = record(&competing, "--duration", "1.5s");
    assert_within_3_pct(recording_figure(&profile, "sampled_ms"), recording_figure(&profile, "target_cpu_ms"));
}

TestEachBackend(shares, are_true_for_work_in_step_with_the_sampling_rate)
{
    /* A sampler in step would give every sample to one of the phases. */
    struct workload lockstep = workload_start("lockstep");
    struct folded profile = record(&lockstep, "--rate", "100", "--duration", "2s");
    assert_some(&profile, "main;short_phase");
    assert_share(&profile, "main;short_phase", workload_figure(&lockstep, "short_phase_pct"));
}

TestEachBackend(shares, do_not_favour_threads_that_compete_for_a_cpu)
{
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0 || CPU_COUNT(&cpus) < 2)
        cr_skip_test("needs two CPUs");
    struct workload competing = workload_start("competing");
    struct folded profile = record(&competing, "--rate", "500", "--duration", "1.5s");
    assert_share(&profile, "run_alone", workload_figure(&competing, "alone_pct"));
}

TestEachBackend(shares, follow_plugins_that_load_at_one_address)
{
    struct workload loop = workload_start("dlopen_loop");
    struct folded profile = record(&loop, "--rate", "1000", "--duration", "1s");
    double via_a_pct = workload_figure(&loop, "via_a_pct");
    cr_assert_gt(workload_figure(&loop, "same_address"), 0);
    assert_share(&profile, "main;via_a;plugin_a_burn", via_a_pct);
    assert_share(&profile, "main;via_b;plugin_b_burn", 100 - via_a_pct);
    assert_none(&profile, "via_a;plugin_b_burn");
    assert_none(&profile, "via_b;plugin_a_burn");
}

TestEachBackend(shares, follow_an_exec)
{
    struct folded profile = record_command("--", workload_path("exec_chain"), "0.6");
    assert_share(&profile, "main;before_exec", 50);
    assert_share(&profile, "main;after_exec", 50);
    assert_nearly_all(&profile, "main;*_exec");
}

Test(shares, include_short_lived_threads_by_ebpf)
{
    backend_select("ebpf");
    struct workload churn = workload_start("churn");
    struct folded profile = record(&churn, "--duration", "1s");
    assert_share(&profile, "short_thread", workload_figure(&churn, "short_thread_pct"));
    assert_none(&profile, "short_child");
}

TestEachBackend(shares, are_true_from_the_start_of_a_command)
{
    /* Its first function is over after 20 ms of CPU time. */
    struct folded profile = record_command("--rate", "10000", "--", workload_path("exec_chain"), "0.04");
    assert_share(&profile, "main;before_exec", 50);
}
