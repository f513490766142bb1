/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The programs that run in the kernel: one on each CPU's timer, and one that follows forks. */
#include "stack.h"

char program_license[] SEC("license") = "Dual MIT/GPL";

/* The processes to sample, by pid. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 8192);
    __type(key, __u32);
    __type(value, __u32);
} followed SEC(".maps");

static __always_inline struct upid *upid_at(struct pid *pid, __u64 level)
{
    char *numbers = (char *)pid + bpf_core_field_offset(pid->numbers);
    return (struct upid *)(numbers + level * bpf_core_type_size(struct upid));
}

/* The thread's id in perfspy's PID namespace, or 0 if it has none there. */
static __always_inline __u32 visible_id(struct task_struct *task)
{
    if (state.pid_level == 0)
        return task->pid;
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    if (BPF_CORE_READ(pid, level) < state.pid_level)
        return 0;
    struct upid *upid = upid_at(pid, state.pid_level);
    return (__u64)BPF_CORE_READ(upid, ns) == state.pid_namespace ? BPF_CORE_READ(upid, nr) : 0;
}

/* perfspy runs this once itself. */
SEC("raw_tp")
int learn_namespace(void *context)
{
    (void)context;
    struct task_struct *task = bpf_get_current_task_btf();
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    state.pid_level = BPF_CORE_READ(pid, level);
    struct upid *upid = upid_at(pid, state.pid_level);
    state.pid_namespace = (__u64)BPF_CORE_READ(upid, ns);
    return 0;
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *arguments)
{
    struct task_struct *parent = (struct task_struct *)arguments[0], *child = (struct task_struct *)arguments[1];
    if (child->pid != child->tgid)
        return 0;
    __u32 parent_pid = visible_id(parent->group_leader), child_pid = visible_id(child), present = 1;
    if (!settings.follows_children || !bpf_map_lookup_elem(&followed, &parent_pid))
        bpf_map_delete_elem(&followed, &child_pid); /* In case a stranger got the pid of one that we followed. */
    else if (bpf_map_update_elem(&followed, &child_pid, &present, BPF_ANY) != 0)
        __sync_fetch_and_add(&state.unfollowed_children, 1);
    return 0;
}

static __always_inline enum whereabouts whereabouts_of(struct task_struct *task)
{
    if (task->flags & PF_EXITING)
        return IN_EXIT;
    if (task->flags & PF_IO_WORKER)
        return IN_KERNEL_WORKER;
    return BPF_CORE_READ_BITFIELD_PROBED(task, in_execve) ? IN_EXEC : IN_PROGRAM;
}

static __always_inline void send_kernel_frames(struct writer *writer, void *context)
{
    const __u64 capacity = KERNEL_MAX_FRAMES * sizeof(__u64);
    struct piece_record *piece = record_reserve(writer, RECORD_KERNEL_FRAMES, sizeof *piece + capacity);
    if (!piece)
        return;
    long size = bpf_get_stack(context, piece + 1, capacity, 0);
    piece->size = size > 0 ? size : 0;
    record_submit(writer, piece);
}

SEC("perf_event")
int on_tick(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 pid = visible_id(task->group_leader);
    if (!bpf_map_lookup_elem(&followed, &pid))
        return 0;

    struct writer writer = {.id = bpf_get_smp_processor_id()};
    const __u64 *registers = (const __u64 *)bpf_task_pt_regs(task);
    enum whereabouts whereabouts = whereabouts_of(task);
    __u64 stack_pointer = 0, stack_top = 0;
    bpf_probe_read_kernel(&stack_pointer, sizeof stack_pointer, &registers[SAVED_STACK_POINTER]);
    if (whereabouts == IN_PROGRAM)
        stack_top = send_stack(&writer, task, stack_pointer);
    if (settings.wants_kernel_frames)
        send_kernel_frames(&writer, context);

    struct sample_record *sample = writer.is_full ? NULL : record_reserve(&writer, RECORD_SAMPLE, sizeof *sample);
    if (!sample) {
        __sync_fetch_and_add(&state.lost_samples, 1);
        return 0;
    }
    sample->ts_ns = bpf_ktime_get_ns();
    sample->pid = pid;
    sample->tid = visible_id(task);
    sample->whereabouts = whereabouts;
    sample->stack_top = stack_top;
    bpf_probe_read_kernel(sample->name, sizeof sample->name, task->comm);
    bpf_probe_read_kernel(sample->registers, sizeof sample->registers, registers);
    record_submit_last(sample);
    return 0;
}
