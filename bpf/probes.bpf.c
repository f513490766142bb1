/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The programs that report each hit of a uprobe, while its budget lasts. */
#include "bpf/probes_shared.h"
#include "bpf/threads.h"

char program_license[] SEC("license") = "Dual MIT/GPL";

#define NS_PER_S 1000000000ULL
#define WHOLE_PROCESS 0xffffffffU

enum {
    QOBJECT_SIZE = 16,
    MAX_QT_CLASS_SIZE =
        96, /* Qt's classes keep their members elsewhere, so they are little more than vtable pointers. */
    PYTHON_TYPE_OFFSET = 8,
    PYTHON_TYPE_NAME_OFFSET = 24,
    MAX_REFERENCE_COUNT = 1 << 20, /* It tells a Python object from one that starts with a vtable pointer. */
};

struct probe_losses losses SEC(".data.losses");

struct budget {
    __u64 repaid_ns; /* When it will be full again. */
    __u64 since_ns;  /* When it last was. */
    __u64 hit_count, entry_count;
    __u64 shared_since_ns, shared_hit_count,
        shared_entry_count; /* Of a group: its part in what the process has spent. */
    __u64 spender_count;    /* Of a process: how many groups have a part in that. */
    bool is_dropped, is_shared, is_reported;
};

/* By pid and group. One that is evicted has been idle, and so was full. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 16384);
    __type(key, __u64);
    __type(value, struct budget);
} budgets SEC(".maps");

/* perfspy runs this once itself. */
SEC("raw_tp")
int learn_namespace(void *context)
{
    (void)context;
    struct task_struct *task = bpf_get_current_task_btf();
    state.pid_level = BPF_CORE_READ(task, thread_pid, level);
    struct upid *own = innermost_upid(task);
    state.pid_namespace = (__u64)BPF_CORE_READ(own, ns);
    return 0;
}

static __always_inline struct budget *find_budget(__u64 pid, __u32 group)
{
    __u64 key = pid << 32 | group;
    struct budget *budget = bpf_map_lookup_elem(&budgets, &key);
    if (budget)
        return budget;
    struct budget full = {0};
    bpf_map_update_elem(&budgets, &key, &full, BPF_NOEXIST);
    return bpf_map_lookup_elem(&budgets, &key);
}

/* Threads race here, which at worst lets a few more hits through. */
static __always_inline bool spend(struct budget *budget, const struct probe_hit *hit, __u64 hits_per_s)
{
    if (budget->repaid_ns < hit->ts_ns) {
        budget->repaid_ns = budget->since_ns = hit->ts_ns;
        budget->hit_count = budget->entry_count = budget->spender_count = 0;
    }
    budget->hit_count++;
    budget->entry_count += hit->roles & ROLE_ENTRY;
    if (budget->repaid_ns > hit->ts_ns + BURST_S * NS_PER_S)
        return false;
    budget->repaid_ns += NS_PER_S / hits_per_s;
    return true;
}

/* When the process as a whole has spent too much, only a group that took more than its share has to go. */
static __always_inline void charge(struct budget *own, struct budget *shared, const struct probe_hit *hit)
{
    bool is_within_shared = spend(shared, hit, PROCESS_HITS_PER_S);
    if (own->shared_since_ns != shared->since_ns) {
        own->shared_since_ns = shared->since_ns;
        own->shared_hit_count = own->shared_entry_count = 0;
        shared->spender_count++;
    }
    own->shared_hit_count++;
    own->shared_entry_count += hit->roles & ROLE_ENTRY;
    if (!spend(own, hit, GROUP_HITS_PER_S)) {
        own->is_dropped = true;
    } else if (!is_within_shared && own->shared_hit_count * shared->spender_count >= shared->hit_count) {
        own->is_dropped = own->is_shared = true;
        own->since_ns = own->shared_since_ns;
        own->hit_count = own->shared_hit_count;
        own->entry_count = own->shared_entry_count;
        shared->repaid_ns -= NS_PER_S / 10;
        shared->hit_count -= own->shared_hit_count;
        shared->spender_count--;
    }
}

static __always_inline void report_drop(struct budget *budget, const struct probe_hit *hit)
{
    struct {
        struct probe_hit hit;
        struct budget_detail detail;
    } *record = budget->is_reported ? NULL : bpf_ringbuf_reserve(&ring, sizeof *record, 0);
    if (!record)
        return;
    budget->is_reported = true;
    record->hit = *hit;
    record->hit.roles = ROLE_OVER_BUDGET;
    record->detail = (struct budget_detail){budget->hit_count, budget->entry_count, hit->ts_ns - budget->since_ns,
                                            budget->is_shared};
    bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
}

static __always_inline void send_hit(struct probe_hit *hit)
{
    if (bpf_ringbuf_output(&ring, hit, sizeof *hit, BPF_RB_NO_WAKEUP) != 0)
        __sync_fetch_and_add(&losses.hit_count, 1);
}

static __always_inline void read_class_name(struct qt_detail *detail, __u64 address)
{
    if (bpf_copy_from_user(detail->class_name, sizeof detail->class_name - 1, (const void *)address) != 0)
        bpf_probe_read_user_str(detail->class_name, sizeof detail->class_name, (const void *)address);
}

/* What PyQt constructs is of a class such as sipQWidget, which adds a pointer to the Python object. That object's third
 * or fourth word points back. Returns the address of the name of its type, or 0. */
static __always_inline __u64 find_python_class(const char *mangled_class, __u64 receiver)
{
    const char *name = mangled_class[1] <= '9' ? mangled_class + 2 : mangled_class + 1;
    if (name[0] != 's' || name[1] != 'i' || name[2] != 'p')
        return 0;
    for (__u64 offset = QOBJECT_SIZE; offset <= MAX_QT_CLASS_SIZE; offset += 8) {
        __u64 object = read_user_word(receiver + offset);
        if (object && (read_user_word(object + 16) == receiver || read_user_word(object + 24) == receiver) &&
            read_user_word(object) < MAX_REFERENCE_COUNT)
            return read_user_word(read_user_word(object + PYTHON_TYPE_OFFSET) + PYTHON_TYPE_NAME_OFFSET);
    }
    return 0;
}

/* A QEvent's type follows its vtable pointer, and in Qt 5 one more pointer. Before a vtable is the address of the
 * class's type_info, whose second word points to its name. */
static __always_inline void send_qt_hit(const struct probe_hit *hit, __u64 receiver, __u64 event)
{
    __u16 type = read_user_word(event + (hit->roles & ROLE_QT5 ? 16 : 8));
    __u64 name = read_user_word(read_user_word(read_user_word(receiver) - 8) + 8);
    struct {
        struct probe_hit hit;
        struct qt_detail detail;
    } record = {*hit, {.event_type = type}};
    read_class_name(&record.detail, name);
    __u64 python_name = find_python_class(record.detail.class_name, receiver);
    if (python_name) {
        read_class_name(&record.detail, python_name);
        record.detail.is_python_class = true;
    }
    if (bpf_ringbuf_output(&ring, &record, sizeof record, BPF_RB_NO_WAKEUP) != 0)
        __sync_fetch_and_add(&losses.hit_count, 1);
}

SEC("uprobe.s")
int on_probe(struct probe_registers *registers)
{
    __u64 cookie = bpf_get_attach_cookie(registers);
    if (cookie & ROLE_IGNORED)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    struct probe_hit hit = {
        .ts_ns = bpf_ktime_get_ns(),
        .stack_pointer = registers->stack_pointer,
        .runtime_address = registers->pc,
        .pid = visible_id(task->group_leader),
        .tid = visible_id(task),
        .group = cookie >> COOKIE_GROUP_SHIFT,
        .roles = (__u32)cookie,
    };
    struct budget *own = find_budget(hit.pid, hit.group), *shared = find_budget(hit.pid, WHOLE_PROCESS);
    if (own && shared && !own->is_dropped)
        charge(own, shared, &hit);
    if (own && own->is_dropped) {
        report_drop(own, &hit);
        return 0;
    }
    if (hit.roles & ROLE_ENTRY) {
        hit.return_address = entry_return_address(registers);
        bpf_get_current_comm(hit.thread_name, sizeof hit.thread_name);
    }
    if (hit.roles & ROLE_GO) {
        hit.goroutine = registers->goroutine;
        hit.stack_pointer -= read_user_word(hit.goroutine + GOROUTINE_STACK_TOP_OFFSET);
    }
    if (hit.roles & ROLE_LONGJMP)
        hit.stack_pointer = longjmp_stack_pointer(registers, TASK_PTHREAD(task));
    if (hit.roles & (ROLE_QT5 | ROLE_QT6))
        send_qt_hit(&hit, registers->first_argument, registers->second_argument);
    else
        send_hit(&hit);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int on_thread_exit(void *context)
{
    (void)context;
    struct task_struct *task = bpf_get_current_task_btf();
    struct probe_hit hit = {
        .ts_ns = bpf_ktime_get_ns(),
        .pid = visible_id(task->group_leader),
        .tid = visible_id(task),
        .roles = ROLE_THREAD_EXIT,
    };
    __u64 key = (__u64)hit.pid << 32 | WHOLE_PROCESS;
    if (bpf_map_lookup_elem(&budgets, &key))
        send_hit(&hit);
    return 0;
}
