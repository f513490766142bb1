#include "sampler/capture/ebpf/program.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "bpf/options.h"
#include "sampler/capture/backend.h"
#include "sampler/target/diagnose.h"

extern const char sampler_bpf_object[], sampler_bpf_object_end[];

static struct bpf_map *find_map(const struct program *program, const char *name)
{
    return bpf_object__find_map_by_name(program->object, name);
}

static struct bpf_program *find_program(const struct program *program, const char *name)
{
    return bpf_object__find_program_by_name(program->object, name);
}

static struct error *load_object(struct program *program, const struct settings *settings, size_t ring_size,
                                 enum mode mode)
{
    bool is_sweeping = mode_trigger(mode) == TRIGGER_SWEEP;
    /* libbpf prints by default. Its log is for whoever works on the programs; diagnose_ebpf() is for users. */
    if (!getenv("PERFSPY_BPF_LOG"))
        libbpf_set_print(NULL);
    BPF_OPTIONS(bpf_object_open_opts, options);
    options.object_name = "perfspy";
    program->object =
        bpf_object__open_mem(sampler_bpf_object, (size_t)(sampler_bpf_object_end - sampler_bpf_object), &options);
    if (!program->object || bpf_map__set_initial_value(find_map(program, ".rodata"), settings, sizeof *settings) != 0 ||
        bpf_map__set_max_entries(find_map(program, "ring"), (uint32_t)ring_size) != 0)
        return error_from_errno(errno, "cannot open the embedded BPF programs");
    /* Verifying takes time, and an older kernel may have all that one mode needs but not the other. */
    bpf_program__set_autoload(find_program(program, "on_tick"), mode_trigger(mode) == TRIGGER_CPU_TIMER);
    bpf_program__set_autoload(find_program(program, "on_resident_change"), mode_trigger(mode) == TRIGGER_GROWTH);
    if (mode_trigger(mode) != TRIGGER_GROWTH) {
        bpf_map__set_max_entries(find_map(program, "page_totals"), 1);
        bpf_map__set_max_entries(find_map(program, "page_parts"), 1);
    }
    static const char *const sweep_programs[] = {"on_request",    "list_thread", "has_stood_still",
                                                 "count_threads", "park_thread", "on_waking"};
    static const char *const sweep_maps[] = {"listed_threads", "armed_threads", "woken_threads"};
    for (size_t i = 0; i < COUNT_OF(sweep_programs); i++)
        bpf_program__set_autoload(find_program(program, sweep_programs[i]), is_sweeping);
    for (size_t i = 0; i < COUNT_OF(sweep_maps) && !is_sweeping; i++)
        bpf_map__set_max_entries(find_map(program, sweep_maps[i]), 1);
    bpf_program__set_autoload(find_program(program, "on_exit"), settings->strangers);
    bpf_program__set_autoload(find_program(program, "name_kernel_address"), settings->reports_wakes);
    return bpf_object__load(program->object) != 0 ? diagnose_ebpf("load the BPF programs", errno) : NULL;
}

/* The program runs at every wake on the machine, so it is attached only once it is needed. */
static bool watch_wakes(struct program *program)
{
    if (!program->wakeup_link)
        program->wakeup_link = bpf_program__attach(find_program(program, "on_waking"));
    return program->wakeup_link;
}

struct error *program_load(struct program *program, const struct settings *settings, size_t ring_size, enum mode mode)
{
    *program = (struct program){0};
    TRY(load_object(program, settings, ring_size, mode));
    program->tick_fd = bpf_program__fd(find_program(program, "on_tick"));
    program->request_fd = bpf_program__fd(find_program(program, "on_request"));
    program->stillness_fd = bpf_program__fd(find_program(program, "has_stood_still"));
    program->count_fd = bpf_program__fd(find_program(program, "count_threads"));
    program->park_fd = bpf_program__fd(find_program(program, "park_thread"));
    program->naming_fd = bpf_program__fd(find_program(program, "name_kernel_address"));
    program->woken_fd = bpf_map__fd(find_map(program, "woken_threads"));
    program->ring_fd = bpf_map__fd(find_map(program, "ring"));
    program->followed_fd = bpf_map__fd(find_map(program, "followed"));

    BPF_OPTIONS(bpf_test_run_opts, run);
    if (bpf_prog_test_run_opts(bpf_program__fd(find_program(program, "learn_namespace")), &run) != 0)
        return diagnose_ebpf("run a BPF program", errno);
    program->fork_link = bpf_program__attach(find_program(program, "on_fork"));
    if (program->fork_link)
        program->exec_link = bpf_program__attach(find_program(program, "on_exec"));
    if (settings->strangers)
        program->exit_link = bpf_program__attach(find_program(program, "on_exit"));
    if (!program->exec_link || (settings->strangers && !program->exit_link) ||
        (settings->reports_wakes && !watch_wakes(program)))
        return diagnose_ebpf("attach to the kernel's tracepoints", errno);
    return NULL;
}

void program_unload(struct program *program)
{
    bpf_link__destroy(program->fork_link);
    bpf_link__destroy(program->exec_link);
    bpf_link__destroy(program->exit_link);
    bpf_link__destroy(program->wakeup_link);
    bpf_link__destroy(program->growth_link);
    map_deinit(&program->woken);
    bpf_object__close(program->object);
    *program = (struct program){0};
}

struct error *program_follow(struct program *program, const struct followed_process *process)
{
    struct process_settings settings = {.go = process->go};
    if (process->runtime.binary)
        process->runtime.binary->runtime->describe_for_bpf(&process->runtime, &settings.runtime);
    if (bpf_map_update_elem(program->followed_fd, &process->pid, &settings, BPF_ANY) != 0)
        return error_from_errno(errno, "cannot follow process %d", process->pid);
    return NULL;
}

struct error *program_set_cgroup(struct program *program, int folder_fd)
{
    if (bpf_map_update_elem(bpf_map__fd(find_map(program, "sampled_cgroup")), &(uint32_t){0}, &folder_fd, BPF_ANY) != 0)
        return error_from_errno(errno, "cannot give the cgroup to the BPF programs");
    return NULL;
}

void program_unfollow(struct program *program, pid_t pid)
{
    bpf_map_delete_elem(program->followed_fd, &pid);
    bpf_map_delete_elem(bpf_map__fd(find_map(program, "watched_locks")), &pid);
}

struct state program_read_state(const struct program *program)
{
    struct state state = {0};
    uint32_t key = 0;
    bpf_map_lookup_elem(bpf_map__fd(find_map(program, ".bss")), &key, &state);
    return state;
}

/* Its keys must have at most 8 bytes. */
static void clear_map(const struct program *program, const char *name)
{
    int fd = bpf_map__fd(find_map(program, name));
    for (uint64_t key; bpf_map_get_next_key(fd, NULL, &key) == 0 && bpf_map_delete_elem(fd, &key) == 0;)
        continue;
}

void program_reset(struct program *program)
{
    clear_map(program, "followed");
    clear_map(program, "sent_code");
    clear_map(program, "thread_states");
    struct state state = program_read_state(program);
    state = (struct state){.pid_namespace = state.pid_namespace, .pid_level = state.pid_level};
    bpf_map_update_elem(bpf_map__fd(find_map(program, ".bss")), &(uint32_t){0}, &state, BPF_ANY);
}

struct error *program_watch_growth(struct program *program)
{
    /* Counters that were last read before a pause would give all of its growth to the next fault. */
    clear_map(program, "page_totals");
    clear_map(program, "page_parts");
    program->growth_link = bpf_program__attach(find_program(program, "on_resident_change"));
    return program->growth_link ? NULL : diagnose_ebpf("attach to the kernel's rss_stat tracepoint", errno);
}

void program_ignore_growth(struct program *program)
{
    bpf_link__destroy(TAKE_POINTER(program->growth_link));
}

struct error *program_open_iterator(struct program *program, pid_t pid, pid_t tid, struct bpf_link **iterator)
{
    /* An initialiser would clear only one member of the union, and the kernel checks them all. */
    union bpf_iter_link_info scope;
    memset(&scope, 0, sizeof scope);
    scope.task.pid = (uint32_t)pid;
    scope.task.tid = (uint32_t)tid;
    BPF_OPTIONS(bpf_iter_attach_opts, options);
    options.link_info = &scope;
    options.link_info_len = sizeof scope;
    *iterator = bpf_program__attach_iter(find_program(program, "list_thread"), &options);
    if (!*iterator)
        return error_hint(error_from_errno(errno, "cannot list one process's threads by eBPF, which takes Linux 6.1"),
                          "Use --backend ptrace.");
    return NULL;
}

void program_watch_locks(struct program *program, const struct followed_process *process)
{
    struct lock_addresses addresses = {.wants_guards = claims_are_wanted(&process->locks)};
    ARRAY_EACH(watched, &process->locks.locks) {
        bool has_owner = lock_kind_holder(watched->lock.kind) == HOLDER_OWNER_FIELD || watched->lock.owner_address;
        if (!has_owner || addresses.count == LOCKS_MAX_COUNT)
            continue;
        addresses.owner_addresses[addresses.count] = watched->lock.owner_address;
        addresses.kinds[addresses.count] = watched->lock.kind;
        addresses.addresses[addresses.count++] = watched->lock.runtime_address;
    }
    bpf_map_update_elem(bpf_map__fd(find_map(program, "watched_locks")), &process->pid, &addresses, BPF_ANY);
}

void program_forget_listing(struct program *program, pid_t tid)
{
    bpf_map_delete_elem(bpf_map__fd(find_map(program, "listed_threads")), &tid);
}

/* What the program returns, or 0. A negative `cpu` is our own. */
static uint32_t run_program(int fd, int cpu, uint64_t first_argument, uint64_t second_argument)
{
    uint64_t arguments[] = {first_argument, second_argument};
    BPF_OPTIONS(bpf_test_run_opts, run);
    run.ctx_in = arguments;
    run.ctx_size_in = sizeof arguments;
    run.flags = cpu < 0 ? 0 : BPF_F_TEST_RUN_ON_CPU;
    run.cpu = (uint32_t)MAX(cpu, 0);
    return bpf_prog_test_run_opts(fd, &run) == 0 ? run.retval : 0;
}

bool program_park(struct program *program, pid_t tid)
{
    return watch_wakes(program) && run_program(program->park_fd, -1, (uint64_t)tid, 0);
}

void program_collect_woken(struct program *program)
{
    for (uint32_t tid; bpf_map_lookup_and_delete_elem(program->woken_fd, NULL, &tid) == 0;)
        map_put(&program->woken, tid, true);
}

size_t program_count_threads(const struct program *program, pid_t tid)
{
    return run_program(program->count_fd, -1, (uint64_t)tid, 0);
}

bool program_has_stood_still(const struct program *program, pid_t tid)
{
    return run_program(program->stillness_fd, -1, (uint64_t)tid, 0);
}

bool program_capture_on(const struct program *program, uint32_t cpu, pid_t tid, uint32_t weight, uint16_t tick)
{
    return run_program(program->request_fd, (int)cpu, (uint64_t)tid, map_key_of_pair(tick, weight));
}

void program_name_kernel_address(void *argument, uint64_t address, char name[KERNEL_NAME_SIZE])
{
    const struct program *program = argument;
    if (run_program(program->naming_fd, -1, address, 0))
        bpf_map_lookup_elem(bpf_map__fd(find_map(program, "kernel_name")), &(uint32_t){0}, name);
}
