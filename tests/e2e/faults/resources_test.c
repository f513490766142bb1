/* Something of ours runs out, or is wanted twice. A full disk is in cmd/outputs_test.c, and Ctrl-Z in manners_test.c.
 */
#include <bpf/bpf.h>
#include <signal.h>
#include <unistd.h>

#include "support/cli.h"
#include "support/recording.h"

TestSuite(resources, .init = enter_scratch);

TestEachBackend(resources, too_few_descriptors_give_a_true_profile_or_say_so)
{
    struct workload chain = workload_start("chain");
    int outcomes[3] = {0};
    for (int limit = 6; !outcomes[0] && limit < 4096; limit += limit < 16 ? 2 : 4) {
        struct outcome outcome =
            run("prlimit", scratch_format("--nofile=%d", limit), RECORD, "--backend", backend_selected(), "-r", "2000",
                "-d", "100ms", "-f", "folded", "-o", "-", "--pid", scratch_format("%d", chain.pid));
        bool is_explained = strstr(outcome.err, "open files") != NULL;
        if (outcome.status == 0 && !is_explained) {
            struct folded profile = folded_parse(outcome.out);
            assert_some(&profile, "^;_start;__libc_start_main;...;main;outer;middle;leaf");
        }
        cr_assert(outcome.status == 0 || (outcome.status == 1 && is_explained), "with %d: %s", limit, outcome.err);
        outcomes[outcome.status + is_explained]++;
    }
    cr_assert(outcomes[0] && outcomes[1] && outcomes[2]);
    workload_finish(&chain);
}

/* Each user may lock a little for perf's buffers whatever the limit, so it takes a few of us to use that up. */
Test(resources, without_locked_memory_ebpf_names_the_limit_and_auto_takes_ptrace)
{
    if (scratch_read("/proc/sys/kernel/perf_event_paranoid")[0] == '-')
        cr_skip_test("with kernel.perf_event_paranoid at -1, there is no such limit");
    const char *caps = "+bpf,+perfmon,+sys_ptrace,+dac_read_search,+sys_admin"; /* The last is for Debian's kernels. */
    const char *const *limited =
        ARGV("prlimit", "--memlock=0", AS_STRANGER, "--inh-caps", caps, "--ambient-caps", caps, perfspy_for_stranger(),
             "record", "-f", "folded", "-o", "-", "--pid", start_busy());
    struct outcome outcome = {0};
    struct process holders[8];
    size_t count = 0;
    for (; count < 8; count++) {
        outcome = process_run(command_join(limited, ARGV("--backend", "ebpf", "-d", "10ms")));
        if (outcome.status)
            break;
        holders[count] = start_sampling(command_join(limited, ARGV("--backend", "ebpf", "-d", "60")));
    }
    assert_outcome(outcome, 1, "ulimit -l");
    assert_outcome(process_run(command_join(limited, ARGV("-d", "10ms"))), 0, "Sampled with ptrace");
    while (count--) {
        kill(holders[count].pid, SIGTERM);
        assert_outcome(process_finish(&holders[count]), 0, SAMPLING);
    }
}

Test(resources, what_overflows_the_ring_is_counted_as_lost_and_the_rest_is_whole_by_ebpf)
{
    backend_select("ebpf");
    struct workload deep = workload_start("deep", "100", "4000");
    struct recording recording = recording_start(&deep, "--rate", "1000", "--duration", "1s");
    kill(recording.process.pid, SIGSTOP);
    usleep(500000);
    kill(recording.process.pid, SIGCONT);
    struct folded profile = recording_finish(&recording);
    double lost = recording_figure(&profile, "lost"), due = recording_figure(&profile, "target_cpu_ms");
    cr_assert_gt(lost, 0);
    cr_assert_float_eq(profile.total + lost, due, due / 4);
    assert_nearly_all(&profile, "^;_start;...;main;recurse;...;deep_leaf");
    assert_contains(profile.messages, "lost");
    workload_finish(&deep);
}

TestEachBackend(resources, a_second_perfspy_samples_too_or_names_the_first)
{
    struct workload signals = workload_start("signals");
    struct recording first = recording_start(&signals, "--rate", "1000", "--duration", "10m");
    static const char *const backends[] = {"ptrace", "auto"};
    for (size_t i = 0; i < 2; i++) {
        struct outcome second = run(RECORD, "--backend", backends[i], "-r", "1000", "-d", "300ms", "-f", "folded", "-o",
                                    "-", "--pid", scratch_format("%d", signals.pid));
        struct folded profile = folded_parse(second.out);
        if (second.status == 0)
            assert_some(&profile, "receiver");
        else
            assert_outcome(second, 1, scratch_format("perfspy (pid %d) is already tracing", first.process.pid));
    }
    kill(first.process.pid, SIGTERM);
    struct folded profile = recording_finish(&first);
    assert_some(&profile, "receiver");
    cr_assert_eq(workload_count_threads(&signals, "tT"), 0);
    workload_finish(&signals);
}

static bool is_loaded(uint32_t program_id)
{
    uint32_t next;
    return bpf_prog_get_next_id(program_id - 1, &next) == 0 && next == program_id;
}

Test(resources, no_program_outlives_a_killed_perfspy_by_ebpf, .timeout = 60)
{
    backend_select("ebpf");
    struct workload chain = workload_start("chain");
    struct recording recording = recording_start(&chain, "--duration", "10m");
    const char *folder = scratch_format("/proc/%d/fdinfo", recording.process.pid);
    char *ids = (char *)command_run(ARGV("sh", "-c", "cat \"$0\"/* | sed -n 's/^prog_id://p'", folder));
    cr_assert(is_loaded((uint32_t)strtoul(ids, NULL, 10)));
    kill(recording.process.pid, SIGKILL);
    process_finish(&recording.process);
    /* The kernel lets go of them once no CPU can be running one. */
    for (uint32_t id; (id = (uint32_t)strtoul(ids, &ids, 10));)
        while (is_loaded(id))
            usleep(10000);
    workload_finish(&chain);
}
