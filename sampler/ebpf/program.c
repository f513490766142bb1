#include "sampler/ebpf/program.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>

#include "sampler/diagnose.h"

extern const char sampler_bpf_object[], sampler_bpf_object_end[];

static struct bpf_map *find_map(const struct program *program, const char *name)
{
    return bpf_object__find_map_by_name(program->object, name);
}

static struct bpf_program *find_program(const struct program *program, const char *name)
{
    return bpf_object__find_program_by_name(program->object, name);
}

static struct error *load_object(struct program *program, const struct settings *settings, size_t ring_size)
{
    /* libbpf prints by default. Its log is for whoever works on the programs; diagnose_ebpf() is for users. */
    if (!getenv("PERFSPY_BPF_LOG"))
        libbpf_set_print(NULL);
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "perfspy");
    program->object =
        bpf_object__open_mem(sampler_bpf_object, (size_t)(sampler_bpf_object_end - sampler_bpf_object), &options);
    if (!program->object || bpf_map__set_initial_value(find_map(program, ".rodata"), settings, sizeof *settings) != 0 ||
        bpf_map__set_max_entries(find_map(program, "ring"), (uint32_t)ring_size) != 0)
        return error_from_errno(errno, "cannot open the embedded BPF programs");
    return bpf_object__load(program->object) != 0 ? diagnose_ebpf("load the BPF programs", errno) : NULL;
}

struct error *program_load(struct program *program, const struct settings *settings, size_t ring_size)
{
    *program = (struct program){0};
    TRY(load_object(program, settings, ring_size));
    program->tick_fd = bpf_program__fd(find_program(program, "on_tick"));
    program->ring_fd = bpf_map__fd(find_map(program, "ring"));
    program->followed_fd = bpf_map__fd(find_map(program, "followed"));

    LIBBPF_OPTS(bpf_test_run_opts, run);
    if (bpf_prog_test_run_opts(bpf_program__fd(find_program(program, "learn_namespace")), &run) != 0)
        return diagnose_ebpf("run a BPF program", errno);
    program->fork_link = bpf_program__attach(find_program(program, "on_fork"));
    return program->fork_link ? NULL : diagnose_ebpf("attach to the kernel's fork tracepoint", errno);
}

void program_unload(struct program *program)
{
    bpf_link__destroy(program->fork_link);
    bpf_object__close(program->object);
    *program = (struct program){0};
}

struct error *program_follow(struct program *program, pid_t pid)
{
    uint32_t present = 1;
    if (bpf_map_update_elem(program->followed_fd, &pid, &present, BPF_ANY) != 0)
        return error_from_errno(errno, "cannot follow process %d", pid);
    return NULL;
}

void program_unfollow(struct program *program, pid_t pid)
{
    bpf_map_delete_elem(program->followed_fd, &pid);
}

struct state program_read_state(const struct program *program)
{
    struct state state = {0};
    uint32_t key = 0;
    bpf_map_lookup_elem(bpf_map__fd(find_map(program, ".bss")), &key, &state);
    return state;
}
