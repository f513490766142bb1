/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The programs that capture a running thread, and those that follow forks and execs. */
#include "bpf/growth.h"
#include "bpf/locks.h"
#include "bpf/pace.h"
#include "bpf/probes_pc.h"
#include "bpf/runtimes/capture.h"
#include "bpf/stack.h"
#include "bpf/sweep.h"

char program_license[] SEC("license") = "Dual MIT/GPL";

/* perfspy runs this once itself. */
SEC("raw_tp")
int learn_namespace(void *context)
{
    (void)context;
    struct task_struct *task = bpf_get_current_task_btf();
    struct upid *upid = innermost_upid(task);
    state.pid_level = BPF_CORE_READ(task, thread_pid, level);
    state.pid_namespace = (__u64)BPF_CORE_READ(upid, ns);
    return 0;
}

static __always_inline void wake_reader(enum record_type type)
{
    /* In a crowd, programs start all the time, and the reader keeps its own pace. */
    struct record_header header = {.type = type};
    bpf_ringbuf_output(&ring, &header, sizeof header, settings.strangers ? BPF_RB_NO_WAKEUP : BPF_RB_FORCE_WAKEUP);
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *arguments)
{
    struct task_struct *parent = (struct task_struct *)arguments[0], *child = (struct task_struct *)arguments[1];
    if (child->pid != child->tgid)
        return 0;
    __u32 parent_pid = visible_id(parent->group_leader), child_pid = visible_id(child);
    struct process_settings *inherited = bpf_map_lookup_elem(&followed, &parent_pid);
    if (!settings.follows_children || !inherited)
        bpf_map_delete_elem(&followed, &child_pid); /* In case a stranger got the pid of one that we followed. */
    else if (bpf_map_update_elem(&followed, &child_pid, inherited, BPF_ANY) != 0)
        __sync_fetch_and_add(&state.unfollowed_children, 1);
    else if (settings.wakes_at_fork)
        wake_reader(RECORD_FORK);
    return 0;
}

/* The new program may be an interpreter. The reader has a few milliseconds to find that out before any of its code
 * runs. */
SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *arguments)
{
    __u32 pid = visible_id((struct task_struct *)arguments[0]);
    struct process_settings *process = bpf_map_lookup_elem(&followed, &pid);
    if (!process)
        return 0;
    process->runtime.id = RUNTIME_NONE;
    process->go = (struct go_slot){0};
    wake_reader(RECORD_EXEC);
    return 0;
}

/* The reader does not know of a stranger that has inherited its parent's settings. */
SEC("tp_btf/sched_process_exit")
int on_exit(__u64 *arguments)
{
    struct task_struct *task = (struct task_struct *)arguments[0];
    __u32 pid = visible_id(task->group_leader);
    if (!BPF_CORE_READ(task, signal, live.counter))
        bpf_map_delete_elem(&followed, &pid);
    return 0;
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

/* `tick` is 0 outside sweeps. */
static __always_inline void capture_current(void *context, const struct process_settings *process, __u64 weight,
                                            __u16 tick)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct writer *writer = own_writer();
    if (!writer)
        return;
    writer->id = bpf_get_smp_processor_id();
    writer->record_count = writer->is_full = 0;
    struct thread_identity *thread = &writer->thread;
    struct runtime_result runtime = {0};
    const __u64 *registers = (const __u64 *)bpf_task_pt_regs(task);
    __u64 stack_pointer = 0, stack_top = 0, ts_ns = bpf_ktime_get_ns();
    identify_thread(task, thread);
    bpf_probe_read_kernel(&stack_pointer, sizeof stack_pointer, &registers[SAVED_STACK_POINTER]);
    bool wants_guards = tick && send_held_locks(thread);
    if (thread->whereabouts == IN_PROGRAM)
        send_runtime_frames(&process->runtime, thread, registers, wants_guards, &runtime);
    if (thread->whereabouts == IN_PROGRAM && (!runtime.has_frames || settings.wants_native_frames))
        stack_top = send_stack(stack_pointer, process->go.offset, process->go.offset_address);
    if (settings.wants_kernel_frames)
        send_kernel_frames(writer, context);

    struct sample_record *sample = writer->is_full ? NULL : record_reserve(writer, RECORD_SAMPLE, sizeof *sample);
    if (!sample) {
        __sync_fetch_and_add(&state.lost_weight, weight);
        return;
    }
    sample->ts_ns = ts_ns;
    sample->weight = weight;
    sample->tick = tick;
    sample->thread = *thread;
    sample->runtime = runtime;
    sample->stack_top = stack_top;
    bpf_probe_read_kernel(sample->registers, sizeof sample->registers, registers);
    undo_uprobe(task, sample->registers, true);
    record_submit_last(sample);
}

static __always_inline struct process_settings *current_process(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    if (settings.strangers == STRANGERS_IN_CGROUP && bpf_current_task_under_cgroup(&sampled_cgroup, 0) != 1)
        return NULL;
    __u32 pid = visible_id(task->group_leader), zero = 0;
    struct process_settings *process = bpf_map_lookup_elem(&followed, &pid);
    bool is_idle = task->pid == 0;
    return process || !settings.strangers || is_idle ? process : bpf_map_lookup_elem(&stranger, &zero);
}

/* The reader must open a file before it is deleted. Once woken, it comes by itself for a second. */
static __always_inline void report_code_change(struct process_settings *process)
{
    const __u64 min_interval_ns = 500000000;
    __u64 pages = bpf_get_current_task_btf()->mm->exec_vm, earlier_pages = process->code_pages;
    if (pages == earlier_pages)
        return;
    process->code_pages = pages;
    if (!earlier_pages || bpf_ktime_get_ns() < process->code_change_ns + min_interval_ns)
        return;
    process->code_change_ns = bpf_ktime_get_ns();
    wake_reader(RECORD_CODE_CHANGE);
}

SEC("perf_event")
int on_tick(void *context)
{
    struct process_settings *process = current_process();
    if (!process)
        return 0;
    capture_current(context, process, 1, 0);
    if (!settings.strangers)
        report_code_change(process);
    time_loops();
    return 0;
}

/* The kernel passes here whenever it maps pages or takes them away, whatever the cause. */
SEC("tp_btf/rss_stat")
int on_resident_change(__u64 *arguments)
{
    const struct mm_struct *mm = (const struct mm_struct *)arguments[0];
    __u32 zero = 0, kind = (__u32)arguments[1];
    barrier_var(kind);
    struct growth_meter *meter = bpf_map_lookup_elem(&growth_meters, &zero);
    if (!meter || kind >= PAGE_KIND_COUNT || kind == PAGE_KIND_SWAPPED)
        return 0;
    bool is_own = bpf_get_current_task_btf()->mm == mm;
    __u64 id = ADDRESS_SPACE_ID(mm);
    struct cpu_page_counts *parts = bpf_map_lookup_elem(&page_parts, &id);
    if (!parts && is_own && current_process()) {
        begin_counting(mm, id);
        parts = bpf_map_lookup_elem(&page_parts, &id);
    }
    __s64 pages = parts ? measure_change(mm, kind, parts, meter) : 0;
    if (pages <= 0)
        return 0;
    __u64 weight = is_own ? meter_growth(meter, pages * settings.page_size) : pages * settings.page_size;
    const struct process_settings *process = weight && is_own ? current_process() : NULL;
    if (process)
        capture_current(arguments, process, weight, 0);
    else if (weight) /* As when khugepaged fills the gaps of a huge page: no thread of the target has a part in it. */
        __sync_fetch_and_add(&state.lost_weight, weight);
    return 0;
}

/* perfspy has the kernel run this in an interrupt on another CPU, with a tid, and a tick and weight as the halves of
 * one word. 1 if that thread was there. */
SEC("raw_tp")
int on_request(struct bpf_raw_tracepoint_args *context)
{
    const struct process_settings *process = current_process();
    __u16 tick = context->args[1] >> 32;
    if (!process || !tick || visible_id(bpf_get_current_task_btf()) != context->args[0])
        return 0;
    capture_current(context, process, (__u32)context->args[1], tick);
    return 1;
}
