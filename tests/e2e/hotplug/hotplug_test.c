#include <signal.h>
#include <unistd.h>

#include "support/cli.h"
#include "support/recording.h"

static void set_online(const char *value)
{
    command_run(ARGV("sh", "-c", "echo $0 > /sys/devices/system/cpu/cpu1/online", value));
}

/* The younger child begins only once the CPU is back, and runs nowhere else. */
TestEachBackend(hotplug, a_cpu_that_goes_and_comes_back_is_sampled_again)
{
    if (!getenv("PERFSPY_DISPOSABLE_MACHINE"))
        cr_skip_test("it takes a CPU offline: use scripts/old-kernel");
    if (sysconf(_SC_NPROCESSORS_ONLN) < 2)
        cr_skip_test("needs two CPUs");
    struct workload family = workload_start("family");
    struct recording recording = recording_start(&family, "--subprocesses", "--rate", "200", "--duration", "10m");
    set_online("0");
    usleep(300000);
    set_online("1");
    command_run(ARGV("taskset", "--cpu-list", "--pid", "1", scratch_format("%d", family.pid)));
    kill(family.pid, SIGUSR1);
    sleep(4);
    kill(recording.process.pid, SIGTERM);
    struct folded profile = recording_finish(&recording);
    assert_share_at_least(&profile, "main;...;younger_work", 10);
    assert_some(&profile, "elder_work");
    if (strcmp(backend_selected(), "ebpf") == 0)
        assert_contains(profile.messages, "A CPU came online");
    workload_finish(&family);
}
