/* What is in a cgroup is sampled, however briefly it lives, and nothing else is. */
#include <math.h>
#include <unistd.h>

#include "crowd.h"
#include "support/go.h"
#include "support/why.h"

#define SECONDS "3"

TestSuite(cgroup, .init = enter_scratch);

static const char *const *parallel_make(void)
{
    scratch_write("Makefile",
                  scratch_format("all: $(shell seq 16)\n%%:\n\tgcc -O2 -c -o $@.o %s\n", workload_source("in_libc.c")));
    return command_join(ARGV("make"), ARGV("-j4", "--silent", "--no-builtin-rules"));
}

Test(cgroup, each_program_has_the_share_that_the_kernel_counts)
{
    require_program("node");
    require_program("make");
    const struct {
        const char *cgroup, *const *command, *pattern;
    } members[] = {
        {"c", ARGV(workload_path("chain"), SECONDS), "^;[program chain];_start*;...;outer;middle"},
        {"python", ARGV("/usr/bin/python3", "-B", workload_source("py_hot_loop.py"), SECONDS),
         "^;[program python3];<module> (py_hot_loop.py:*)"},
        {"go", ARGV(go_build("goroutines.go", "-ldflags=-s -w"), SECONDS),
         "^;[program goroutines];runtime.goexit;...;main.spin"},
        {"node", ARGV("node", "--perf-basic-prof", workload_source("jit.cjs"), SECONDS),
         "^;[program node];...;fibonacci"},
        {"build/make", parallel_make(), "^;[program cc1];_start*;...;main*"},
    };
    enum {
        COUNT = sizeof members / sizeof *members
    };
    struct workload outsider = workload_start("deep");
    struct process perfspy = crowd_start(ARGV("--rate", "2000")), processes[COUNT];
    for (int i = 0; i < COUNT; i++)
        processes[i] = process_start(cgroup_command(members[i].cgroup, members[i].command));
    const char *perf_map = scratch_format("/tmp/perf-%d.map", processes[3].pid);
    for (int i = 0; i < COUNT; i++)
        process_finish(&processes[i]);
    struct folded profile = crowd_finish(&perfspy);
    workload_finish(&outsider);
    unlink(perf_map);

    const json_t *report = parse(command_run(ARGV(perfspy_path(), "report", "out.perfspy", "--json")));
    cr_assert_eq(json_array_size(array_at(report, "cgroups")), COUNT, "%s", show(array_at(report, "cgroups")));
    double others_pct = 0;
    for (int i = 0; i < COUNT; i++) {
        double true_pct = 100 * cgroup_cpu_ms(members[i].cgroup) / cgroup_cpu_ms("");
        double pct = 100 * number_at(entry_named(report, "cgroups", cgroup_proc_path(members[i].cgroup)), "total") /
                     profile.total;
        const char *root = scratch_format("%.*s", (int)strcspn(members[i].pattern, "]") + 1, members[i].pattern);
        double program_pct = i < COUNT - 1 ? 100 * folded_count(&profile, root) / profile.total : 100 - others_pct;
        others_pct += program_pct;
        cr_assert(fabs(pct - true_pct) <= 2 && fabs(program_pct - true_pct) <= 2,
                  "%s has %.1f%% and %.1f%%, not %.1f%%", members[i].cgroup, pct, program_pct, true_pct);
        cr_assert_gt(folded_count(&profile, members[i].pattern), folded_count(&profile, root) / 8, "%s",
                     members[i].pattern);
    }
    assert_none(&profile, "[program deep]");
    assert_none(&profile, "[program perfspy]");
    cr_assert_lt(recording_figure(&profile, "truncated"), profile.total / 50, "%s", profile.messages);
}

Test(cgroup, processes_that_have_gone_before_their_sample_is_read_have_whole_stacks)
{
    struct process perfspy = crowd_start(ARGV("--rate", "200"));
    const char *script = "for i in $(seq 150); do $0 0.004; (i=0; while [ $i -lt 1500 ]; do i=$((i+1)); done); done";
    command_run(cgroup_command("", ARGV("sh", "-c", script, workload_path("chain"))));
    struct folded profile = crowd_finish(&perfspy);
    cr_assert_geq(folded_count(&profile, "^;[program chain];_start*;...;main*"), 150 * 0.004 * 200 / 2, "%s",
                  profile.messages);
    assert_share_at_least(&profile, "^;[program sh]", 10);
    cr_assert_lt(recording_figure(&profile, "truncated"), profile.total / 20, "%s", profile.messages);
}

Test(cgroup, a_python_that_was_there_before_has_its_frames_from_the_first_sample)
{
    start_in("", ARGV("/usr/bin/python3", "-B", workload_source("py_hot_loop.py"), WORKLOAD_UNTIL_FINISHED));
    struct process perfspy = crowd_start(ARGV("--rate", "1000"));
    usleep(400000);
    struct folded profile = crowd_finish(&perfspy);
    assert_nearly_all(&profile, "^;[program python3];<module> (py_hot_loop.py:*)");
}

static void move(const struct workload *workload, const char *folder)
{
    command_run(ARGV("sh", "-c", "echo $0 > $1/cgroup.procs", scratch_format("%d", workload->pid), folder));
}

static void assert_follows_moves(const char *mode)
{
    struct workload chain = start_in("outside", ARGV(workload_path("chain"), WORKLOAD_UNTIL_FINISHED));
    backend_select("ebpf");
    struct process perfspy = start_sampling(ARGV(RECORD, "--cgroup", cgroup_folder("unit"), "--mode", mode, "--rate",
                                                 "500", "--json", "-o", "out.folded", "-o", "out.perfspy"));
    static const char *const stops[] = {"unit/first", "unit/second", "outside"};
    for (size_t i = 0; i < 3; i++) {
        move(&chain, cgroup_folder(stops[i]));
        usleep(600000);
    }
    usleep(600000);
    crowd_finish(&perfspy);
    const json_t *report = parse(command_run(ARGV(perfspy_path(), "report", "out.perfspy", "--json")));
    cr_assert_eq(json_array_size(array_at(report, "cgroups")), 2, "%s", show(array_at(report, "cgroups")));
    for (size_t i = 0; i < 2; i++)
        cr_assert_gt(number_at(entry_named(report, "cgroups", cgroup_proc_path(stops[i])), "total_ms"), 50);
}

Test(cgroup, a_process_is_sampled_while_it_is_inside_under_the_cgroup_of_the_time)
{
    assert_follows_moves("cpu");
}

Test(cgroup, so_it_is_on_the_wall_clock)
{
    assert_follows_moves("wall");
}

Test(cgroup, why_follows_a_wait_from_one_of_its_processes_to_another)
{
    backend_select("ebpf");
    start_in("", ARGV(workload_path("slow_holder"), WORKLOAD_UNTIL_FINISHED, "flock", scratch_path("")));
    const json_t *result =
        why_run(ARGV(perfspy_path(), "why", "--cgroup", cgroup_folder(""), "--duration", "1s", "--json"));
    cr_assert(has_frame(root_cause(first_cause(result)), "flush"), "%s", show(first_cause(result)));
}

Test(cgroup, a_recording_ends_with_its_cgroup_and_watch_awaits_the_next)
{
    backend_select("ebpf");
    const char *unit = cgroup_folder("app.service");
    start_in("app.service", ARGV(workload_path("chain"), WORKLOAD_UNTIL_FINISHED));
    struct process record = start_sampling(ARGV(RECORD, "--cgroup", unit, "-o", "first.folded"));
    struct process watch = start_sampling(
        ARGV(perfspy_path(), "watch", "--cgroup", unit, "--rate", "500", "-f", "folded", "--dir", "saves"));
    usleep(300000);
    cgroup_remove("app.service");
    assert_outcome(process_finish(&record), 0, "wrote first.folded");
    command_run(cgroup_command("app.service", ARGV(workload_path("deep"), "0.8")));
    kill(watch.pid, SIGINT);
    assert_outcome(process_finish(&watch), 0, "-app.service-end.folded");
    struct folded profile = folded_parse(command_run(ARGV("sh", "-c", "cat saves/*.folded")));
    assert_some(&profile, "^;[program chain]");
    assert_some(&profile, "^;[program deep]");
}
