#include "sampler/capture/ebpf/wake_sources.h"

#include "base/text.h"
#include "sampler/arch/system.h"

/* What a function shows about the calls under it. */
enum sign {
    SIGN_NONE,
    SIGN_MEANS, /* Only how the wake was made. */
    SIGN_OWN_WORK,
    SIGN_TIMER,
    SIGN_DISK,
    SIGN_BACKLOG,      /* Packets that a virtual device has queued, such as loopback. */
    SIGN_HELD_PACKETS, /* Those that came while the current thread had their socket locked. */
    SIGN_RECEIVE,
    SIGN_TRANSMIT,
    SIGN_SOFTIRQ,
    SIGN_INTERRUPT,
};

struct clue {
    enum sign sign;
    enum wait_kind via;
    const char *const *prefixes; /* Of names, less any leading underscores. */
};

#define PREFIXES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The first that matches counts. Each has several names, as compilers inline some and kernels rename others. */
static const struct clue clues[] = {
    {SIGN_TIMER, WAIT_NONE,
     PREFIXES("hrtimer_wakeup", "hrtimer_run_", "hrtimer_interrupt", "call_timer_fn", "run_timer",
              "posix_cpu_timers_work", "handle_posix_cpu_timers", "run_posix_cpu_timers", "cpu_timer_fire")},
    {SIGN_DISK, WAIT_NONE,
     PREFIXES("bio_endio", "blk_update_request", "blk_mq_end_request", "blk_complete_reqs", "blk_done_softirq",
              "iomap_dio_complete_work")},
    {SIGN_BACKLOG, WAIT_NONE, PREFIXES("process_backlog")},
    {SIGN_HELD_PACKETS, WAIT_NONE, PREFIXES("release_sock")},
    {SIGN_RECEIVE, WAIT_NONE, PREFIXES("net_rx_action", "napi_poll", "napi_threaded_poll")},
    {SIGN_TRANSMIT, WAIT_NONE, PREFIXES("dev_queue_xmit", "ip_finish_output", "ip6_finish_output")},
    {SIGN_SOFTIRQ, WAIT_NONE, PREFIXES("handle_softirqs", "do_softirq")},
    {SIGN_INTERRUPT, WAIT_NONE,
     PREFIXES("irq_exit", "handle_irq_event", "irq_work_run", "irq_work_single", "flush_smp_call_function_queue",
              ARCH_INTERRUPT_PREFIXES)},
    {SIGN_OWN_WORK, WAIT_NONE,
     PREFIXES("do_exit", "get_signal", "task_work_run", "exit_to_user_mode", "irqentry_exit_to_user_mode",
              "handle_mm_fault", ARCH_THREAD_ENTRY_PREFIXES)},
    {SIGN_MEANS, WAIT_CHILD_EXIT, PREFIXES("do_notify_parent", "do_notify_pidfd", "wake_up_parent", "exit_notify")},
    {SIGN_MEANS, WAIT_THREAD_EXIT, PREFIXES("mm_release", "exit_mm_release", "mm_exit_exec_release")},
    {SIGN_MEANS, WAIT_SIGNAL,
     PREFIXES("complete_signal", "signal_wake_up", "send_signal", "send_sig", "posixtimer_send_sigqueue",
              "do_send_sig_info", "group_send_sig_info")},
    {SIGN_MEANS, WAIT_PIPE, PREFIXES("pipe_", "anon_pipe_", "fifo_", "wakeup_pipe_", "splice_")},
    {SIGN_MEANS, WAIT_SOCKET, PREFIXES("sock_", "sk_", "unix_", "tcp_", "udp_")},
    {SIGN_MEANS, WAIT_EVENT, PREFIXES("eventfd_")},
    {SIGN_MEANS, WAIT_FUTEX, PREFIXES("futex_", "do_futex")},
    {SIGN_MEANS, WAIT_SEMAPHORE, PREFIXES("do_semtimedop", "exit_sem", "semctl_")},
    {SIGN_MEANS, WAIT_FILE_LOCK, PREFIXES("locks_", "flock_lock_inode", "posix_lock_inode")},
    {SIGN_NONE, WAIT_NONE, PREFIXES("")},
};

void wake_sources_deinit(struct wake_sources *sources)
{
    map_deinit(&sources->clues);
}

static const struct clue *clue_at(struct wake_sources *sources, uint64_t return_address)
{
    uint64_t known = map_get(&sources->clues, return_address);
    if (known)
        return &clues[known - 1];
    char name[KERNEL_NAME_SIZE] = "";
    sources->name_address(sources->context, return_address - 1, name);
    size_t index = 0;
    while (!text_starts_with_any(name + strspn(name, "_"), clues[index].prefixes))
        index++;
    map_put(&sources->clues, return_address, index + 1);
    return &clues[index];
}

/* An exit is told by a signal or a futex, and says more than they do. Otherwise the innermost means counts. */
static enum wait_kind refine_means(enum wait_kind inner, enum wait_kind outer)
{
    bool is_exit =
        (inner == WAIT_SIGNAL && outer == WAIT_CHILD_EXIT) || (inner == WAIT_FUTEX && outer == WAIT_THREAD_EXIT);
    /* The same function ends a vfork, with no futex and no exit. */
    return (inner == WAIT_NONE && outer != WAIT_THREAD_EXIT) || is_exit ? outer : inner;
}

/* A packet that was put off, as for ksoftirqd, may be from this machine or from another. */
static enum wake_source by_unknown_sender(enum wait_kind *via)
{
    *via = WAIT_SOCKET;
    return WAKE_BY_KERNEL;
}

/* Walks from the wake outwards. WAKE_SOURCE_COUNT if the frames end before they tell. */
static enum wake_source trace_source(struct wake_sources *sources, const struct wake_record *record,
                                     enum wait_kind *via)
{
    bool is_from_backlog = false;
    for (size_t i = 0; i < record->frame_count; i++) {
        const struct clue *clue = clue_at(sources, record->frames[i]);
        /* A packet for this machine is received in a softirq that the sender runs as soon as it has queued it. */
        if (is_from_backlog && clue->sign == SIGN_TRANSMIT)
            is_from_backlog = false;
        else if (is_from_backlog && clue->sign == SIGN_INTERRUPT)
            return WAKE_BY_NETWORK;
        else if (is_from_backlog && clue->sign == SIGN_OWN_WORK)
            break;
        if (is_from_backlog)
            continue;
        switch (clue->sign) {
        case SIGN_MEANS:
            *via = refine_means(*via, clue->via);
            break;
        case SIGN_BACKLOG:
            is_from_backlog = true;
            break;
        case SIGN_OWN_WORK:
            return record->is_in_kernel_thread ? WAKE_BY_KERNEL : WAKE_BY_THREAD;
        case SIGN_TIMER:
            return WAKE_BY_TIMER;
        case SIGN_DISK:
            return WAKE_BY_DISK;
        case SIGN_HELD_PACKETS:
            return by_unknown_sender(via);
        case SIGN_RECEIVE:
            return WAKE_BY_NETWORK;
        case SIGN_SOFTIRQ:
        case SIGN_INTERRUPT:
            return WAKE_BY_KERNEL;
        case SIGN_TRANSMIT:
        case SIGN_NONE:
            break;
        }
    }
    if (is_from_backlog)
        return by_unknown_sender(via);
    return record->is_in_kernel_thread && record->frame_count ? WAKE_BY_KERNEL : WAKE_SOURCE_COUNT;
}

bool wake_sources_explain(struct wake_sources *sources, const struct wake_record *record, struct wake_report *report)
{
    *report = (struct wake_report){0};
    report->source = trace_source(sources, record, &report->via);
    if (report->source == WAKE_BY_THREAD) {
        report->waker_pid = (pid_t)record->current_pid;
        report->waker_tid = (pid_t)record->current_tid;
        memcpy(report->waker_name, record->current_name, sizeof report->waker_name - 1);
    }
    return report->source != WAKE_SOURCE_COUNT;
}
