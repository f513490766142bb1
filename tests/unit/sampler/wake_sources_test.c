/* The kernel stacks that a test cannot bring about at will, spelled as names. */
#include <criterion/criterion.h>
#include <stdio.h>

#include "sampler/arch/system.h"
#include "sampler/capture/ebpf/wake_sources.h"

#define UNEXPLAINED WAKE_SOURCE_COUNT
#define RECEIVING "try_to_wake_up", "sock_def_readable", "tcp_v4_rcv"
#define FROM_BACKLOG RECEIVING, "process_backlog", "__napi_poll.constprop.0", "net_rx_action", "__do_softirq"
#define SENDING "__local_bh_enable_ip", "__dev_queue_xmit", "tcp_sendmsg", ARCH_THREAD_ENTRY_PREFIXES

/* A frame's return address is its index plus one. */
static void name_address(void *names, uint64_t address, char name[KERNEL_NAME_SIZE])
{
    snprintf(name, KERNEL_NAME_SIZE, "%s", ((const char **)names)[address]);
}

#define source_of(is_in_kernel_thread, ...) source_of_stack(is_in_kernel_thread, (const char *[]){__VA_ARGS__, NULL})

static enum wake_source source_of_stack(bool is_in_kernel_thread, const char **names)
{
    struct wake_record record = {.current_pid = 7, .current_tid = 8, .is_in_kernel_thread = is_in_kernel_thread};
    for (; names[record.frame_count]; record.frame_count++)
        record.frames[record.frame_count] = record.frame_count + 1;
    struct wake_sources sources = {name_address, names, {0}};
    struct wake_report report;
    bool is_explained = wake_sources_explain(&sources, &record, &report);
    wake_sources_deinit(&sources);
    cr_expect_eq(report.waker_tid, is_explained && report.source == WAKE_BY_THREAD ? 8 : 0);
    return is_explained ? report.source : UNEXPLAINED;
}

Test(wake_sources, a_packet_is_its_senders_only_in_the_softirq_that_the_sender_ran)
{
    cr_expect_eq(source_of(false, FROM_BACKLOG, SENDING), WAKE_BY_THREAD);
    cr_expect_eq(source_of(false, FROM_BACKLOG, "__irq_exit_rcu", SENDING), WAKE_BY_NETWORK);
    cr_expect_eq(source_of(false, RECEIVING, "virtnet_poll", "net_rx_action", "__do_softirq", SENDING),
                 WAKE_BY_NETWORK);
}

Test(wake_sources, a_packet_that_was_put_off_is_not_the_networks_unless_a_device_was_polled_for_it)
{
    cr_expect_eq(source_of(true, FROM_BACKLOG, "run_ksoftirqd", "kthread"), WAKE_BY_KERNEL);
    cr_expect_eq(source_of(false, FROM_BACKLOG, "__local_bh_enable_ip", "do_exit"), WAKE_BY_KERNEL);
    cr_expect_eq(source_of(false, RECEIVING, "__release_sock", "tcp_sendmsg", ARCH_THREAD_ENTRY_PREFIXES),
                 WAKE_BY_KERNEL);
    cr_expect_eq(source_of(true, RECEIVING, "virtnet_poll", "net_rx_action", "run_ksoftirqd"), WAKE_BY_NETWORK);
}

Test(wake_sources, other_work_in_a_senders_softirq_is_not_the_senders)
{
    cr_expect_eq(source_of(false, "try_to_wake_up", "call_timer_fn", "handle_softirqs", SENDING), WAKE_BY_TIMER);
    cr_expect_eq(source_of(false, "try_to_wake_up", "bio_endio", "handle_softirqs", SENDING), WAKE_BY_DISK);
    cr_expect_eq(source_of(false, "try_to_wake_up", "rcu_core", "handle_softirqs", SENDING), WAKE_BY_KERNEL);
}

Test(wake_sources, a_kernel_thread_is_no_program)
{
    cr_expect_eq(source_of(true, "try_to_wake_up", "flush_to_ldisc", "kthread"), WAKE_BY_KERNEL);
    cr_expect_eq(source_of(true, "try_to_wake_up", "hrtimer_wakeup", "run_ktimerd", "kthread"), WAKE_BY_TIMER);
}

Test(wake_sources, a_cpu_timers_signal_is_a_timer_though_the_thread_itself_sends_it)
{
    cr_expect_eq(source_of(false, "complete_signal", "posix_cpu_timers_work", "task_work_run"), WAKE_BY_TIMER);
}

Test(wake_sources, a_stack_that_is_cut_short_or_has_no_names_blames_nobody)
{
    cr_expect_eq(source_of(false, "try_to_wake_up", "futex_wake"), UNEXPLAINED);
    cr_expect_eq(source_of(false, "", "0xffffffff81000000"), UNEXPLAINED);
}
