/* How a cgroup is named, and how its processes are shown. */
#include <unistd.h>

#include "crowd.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

TestSuite(views, .init = enter_scratch);

static struct outcome sample(const char *name)
{
    return run(RECORD, "--cgroup", name, "--duration", "10ms", "-o", "out.folded");
}

static void assert_names(const char *name, const char *cgroup)
{
    assert_outcome(sample(name), 0, scratch_format("sampling cgroup %s at", cgroup_proc_path(cgroup)));
}

Test(views, a_cgroup_is_found_by_its_path_its_unit_or_its_container)
{
    backend_select("ebpf");
    const char *unit = scratch_format("shop%d", getpid()), *service = scratch_format("a.slice/%s.service", unit);
    const char *id = scratch_format("%08x%s", getpid(), ID + 8), *scope = scratch_format("docker-%s.scope", id);
    cgroup_folder(scope);
    cgroup_folder(scratch_format("libpod-conmon-%s.scope", id));
    assert_names(scratch_format("%s/", cgroup_folder(service)), service);
    assert_names(cgroup_proc_path(service), service);
    assert_names(scratch_format("0::%s", cgroup_proc_path(service)), service);
    assert_names(scratch_format("%s.service", unit), service);
    assert_names(unit, service);
    assert_names(scratch_format("%.12s", id), scope);

    const char *twin = cgroup_proc_path(scratch_format("b.slice/%s.service", unit));
    assert_outcome(sample(unit), 1, twin);
    assert_outcome(sample(scratch_format("no-%s", unit)), 1, "no cgroup, running unit or container is called");
    assert_outcome(sample(scratch_path("")), 1, "there is no cgroup");
}

Test(views, what_a_crowd_cannot_do_is_refused_with_the_way_to_do_it)
{
    const char *name = "never-looked-up";
    assert_outcome(run(RECORD, "--cgroup", name, "--pid", "1"), 2, "more than one kind of target");
    assert_outcome(run(RECORD, "--cgroup", name, "--backend", "ptrace"), 2, "--cgroup needs the eBPF backend");
    assert_outcome(run(RECORD, "--cgroup", name, "--mode", "heap"), 2, "Give the process with --pid");
    assert_outcome(run(RECORD, "--cgroup", name, "--trace", "main"), 2, "spans cannot be traced with --cgroup");
    const char *folder = cgroup_folder("");
    assert_outcome(run(AS_STRANGER, perfspy_for_stranger(), "record", "--cgroup", folder), 1, "--cgroup needs eBPF");
}

static struct folded render(const char *path, const char *option)
{
    return folded_parse(command_run(ARGV(perfspy_path(), "render", path, option, "-f", "folded", "-o", "-")));
}

Test(views, a_pool_is_one_program_unless_its_processes_are_asked_for)
{
    start_in("pool", ARGV(workload_path("multitude"), WORKLOAD_UNTIL_FINISHED, "200", "20"));
    struct process perfspy = crowd_start(ARGV("--rate", "2000", "-o", "out.pb.gz", "-o", "out.html"));
    usleep(1000000);
    struct folded profile = crowd_finish(&perfspy);
    assert_nearly_all(&profile, "^;[program multitude]");
    assert_some(&profile, "^;[program multitude];_start;...;main;serve;handle");
    profile = render("out.perfspy", "--threads");
    assert_nearly_all(&profile, "^;[program multitude];[thread multitude]");
    profile = render("out.perfspy", "--by-process");
    assert_nearly_all(&profile, "^;[process multitude (*)]");

    const json_t *report = parse(command_run(ARGV(perfspy_path(), "report", "out.perfspy", "--json")));
    cr_assert_gt(number_at(entry_named(report, "programs", "multitude"), "processes"), 100);
    const char *labels = command_run(ARGV("sh", "-c", "zcat out.pb.gz | strings -n 5"));
    assert_contains(labels, "program");
    assert_contains(labels, cgroup_proc_path("pool"));

    const char *shown =
        command_run(ARGV(perfspy_path(), "top", "--cgroup", cgroup_folder(""), "--rate", "1000", "--duration", "1s"));
    assert_contains(shown, "CPU by program: multitude ");
}

Test(views, by_program_merges_the_children_of_any_target)
{
    const char *script = "$0 0.2 & $0 0.2; wait";
    command_run(ARGV(RECORD, "--subprocesses", "--rate", "1000", "-o", "out.perfspy", "--", "sh", "-c", script,
                     workload_path("chain")));
    struct folded profile = render("out.perfspy", "--by-program");
    assert_share_at_least(&profile, "^;[program chain];_start*", 90);
}
