#include "sampler/capture/sweep_driver.h"

#include <sys/param.h>

#include "base/hash.h"
#include "base/memory.h"
#include "sampler/capture/locks/hold_tracker.h"
#include "sampler/capture/locks/shared_locks.h"
#include "sampler/capture/locks/write_watch.h"

/* Where holds are listed, regular sweeps only find new locks and add up the waiting. */
#define SWEEP_RATE_WITH_POLLS_HZ 100

/* This thread outranks the target's, and must leave them most of a CPU however many they are and whatever the rate. */
#define TIME_PER_WORK 3
#define MAX_BURST_NS (200 * NS_PER_MS)

/* This comes from /proc and not from a sweep, so that the pipeline can tell what the sweeps miss. */
static unsigned count_threads(const struct sweep_driver *driver, struct followed_process *process)
{
    bool is_alive = followed_check(process, clock_now_ns()) && !backend_awaits_exec(driver->context, process);
    process->swept_thread_count = is_alive ? process->stat.thread_count - (process->stat.state == 'Z') : 0;
    return process->swept_thread_count;
}

void sweep_driver_start(struct sweep_driver *driver)
{
    const struct backend_context *context = driver->context;
    bool is_polling = holds_are_timed(context->locks);
    if (is_polling && driver->can_use_watchpoints)
        driver->release_watches = release_watches_open();
    driver->clock.is_single = context->sampling->is_single_sweep;
    sweep_clock_start(&driver->clock, context->sampling->rate_hz,
                      context->locks->lists_holds ? MAX(1, context->sampling->rate_hz / SWEEP_RATE_WITH_POLLS_HZ) : 1);
    driver->clock.tick = driver->clock.tick ?: 1; /* An extra sweep may come first. */
    driver->poll_due_ns = is_polling ? 0 : UINT64_MAX;
    ARRAY_EACH(process, &driver->context->followed.processes) {
        count_threads(driver, *process);
    }
}

static struct hold_tracking tracking_of(const struct sweep_driver *driver, struct followed_process *process)
{
    return (struct hold_tracking){.process = process,
                                  .sampling = driver->context->sampling,
                                  .locks = driver->context->locks,
                                  .host = &real_host,
                                  .instruments = &real_hold_instruments,
                                  .watches = driver->release_watches,
                                  .events = driver->events,
                                  .followed = &driver->context->followed};
}

static void take_orders(struct sweep_driver *driver)
{
    AUTO_FREE lock_order_list orders = lock_mailbox_take(&driver->context->lock_mailbox);
    ARRAY_EACH(order, &orders) {
        struct followed_process *process = followed_find(&driver->context->followed, order->pid);
        if (process && process->program_ns == order->program_ns)
            lock_table_apply_order(&process->locks, order);
        free(order->locks.items);
    }
}

static void follow_writes(struct sweep_driver *driver, struct followed_process *process)
{
    struct hold_tracking tracking = tracking_of(driver, process);
    ARRAY_EACH(lock, &process->locks.locks) {
        if (lock_kind_holder(lock->lock.kind) != HOLDER_WRITES || driver->context->locks->role == LOCK_ROLE_WAITER)
            continue;
        size_t first = driver->events->count;
        write_watch_update(&lock->writes, &lock->lock, process->pid, process->reader_tid, driver->events);
        for (size_t i = first, end = driver->events->count; i < end && holds_are_timed(tracking.locks); i++)
            if (driver->events->items[i]->type == EVENT_LOCK_CHANGE)
                holds_see_change(&tracking, lock, driver->events->items[i]);
    }
}

void sweep_driver_charge(struct sweep_driver *driver, uint64_t started_ns, uint64_t work_ns)
{
    driver->rested_ns = MAX(driver->rested_ns, started_ns - MIN(started_ns, MAX_BURST_NS)) + work_ns * TIME_PER_WORK;
}

static uint64_t now_or_end_ns(const struct sweep_driver *driver)
{
    uint64_t now_ns = clock_now_ns(), stop_ns = driver->context->stop_ns;
    return MIN(now_ns, stop_ns);
}

/* Nothing tells when in a gap threads began or ended, so those count for half of it. */
static void notice_gap(struct sweep_driver *driver)
{
    struct backend_context *context = driver->context;
    uint64_t periods = sweep_clock_skip_gap(&driver->clock, now_or_end_ns(driver)), twice_the_threads = 0;
    if (!periods)
        return;
    ARRAY_EACH(process, &context->followed.processes) {
        twice_the_threads += (*process)->swept_thread_count;
        twice_the_threads += count_threads(driver, *process);
        ARRAY_EACH(lock, &(*process)->locks.locks) {
            lock->polled_ns = 0;
        }
    }
    struct event *event = event_new(EVENT_GAP, clock_now_ns(), 0, 0);
    event->gap = (struct gap){periods * driver->clock.period_ns,
                              periods * driver->clock.samples_per_period * twice_the_threads / 2};
    context->swept_weight += event->gap.weight;
    context->tallies[TALLY_LATE_TICKS] += periods;
    ARRAY_PUSH(driver->events, event);
}

static bool sweep(struct sweep_driver *driver, struct followed_process *process, bool is_extra, uint64_t due_ns)
{
    if (driver->clock.is_single && object_locks_of(&process->runtime))
        process->locks.has_changed |= !TAKE_VALUE(process->locks.wants_all_guards, true);
    if (TAKE_VALUE(process->locks.has_changed, false))
        driver->on_locks_changed(driver->backend, process);
    driver->clock.serial++;
    driver->clock.is_extra = is_extra;
    if (!is_extra && !driver->clock.is_single)
        task_sampler_tick(driver->context, process, sweep_weight(&driver->clock), driver->events);
    size_t first = driver->events->count;
    uint64_t started_ns = clock_now_ns();
    uint64_t started_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!is_extra)
        driver->context->swept_weight += (uint64_t)process->swept_thread_count * sweep_weight(&driver->clock);
    bool is_complete = driver->sweep(driver->backend, process, due_ns);
    /* The first sweep reads every thread, once and for all. To rest after it would leave the next holds unseen. */
    if (TAKE_VALUE(process->has_been_swept, true) || !process->is_root)
        sweep_driver_charge(driver, started_ns, clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - started_cpu_ns);
    if (driver->context->sampling->has_timeline)
        file_owners_report(&driver->file_owners, &driver->context->followed, process, driver->events, first);
    else
        file_waiters_deinit(&process->locks.file_waiters);
    if (holds_are_timed(driver->context->locks)) {
        struct hold_tracking tracking = tracking_of(driver, process);
        holds_see_sweep(&tracking, first, started_ns);
    }
    const struct lock_options *locks = driver->context->locks;
    uint64_t length_ns = is_extra || locks->lists_holds
                             ? 0
                             : sweep_weight(&driver->clock) * NS_PER_S / driver->context->sampling->rate_hz;
    claims_see_sweep(&process->locks, &process->runtime,
                     &(struct claims_sweep){process->pid, process->reader_tid, started_ns, length_ns,
                                            holds_are_timed(locks) ? locks->threshold_ns : 0},
                     driver->events);
    /* A release during the sweep must be published with the captures that came after it. */
    follow_writes(driver, process);
    return is_complete;
}

static bool sweep_each(struct sweep_driver *driver)
{
    bool is_complete = true;
    driver->clock.tick = (uint16_t)(driver->clock.tick % UINT16_MAX + 1);
    ARRAY_EACH(process, &driver->context->followed.processes) {
        is_complete &= count_threads(driver, *process) ? sweep(driver, *process, false, driver->clock.due_ns)
                                                       : (*process)->died_ns != 0;
    }
    return is_complete;
}

static void sweep_all(struct sweep_driver *driver)
{
    struct backend_context *context = driver->context;
    uint64_t started_ns = clock_now_ns(), started_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    bool is_complete = sweep_each(driver);
    /* If it took much longer than its work, we were held up, which the next call must see as a gap. */
    uint64_t work_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - started_cpu_ns, now_ns = clock_now_ns();
    uint64_t free_ns = MIN(now_ns, started_ns + work_ns + BACKEND_MIN_GAP_NS);
    sweep_clock_advance(&driver->clock, MAX(free_ns, driver->rested_ns));
    context->tallies[TALLY_LATE_TICKS] += driver->clock.stride - 1;
    if (driver->rested_ns > now_ns && !driver->clock.is_single && !TAKE_VALUE(driver->has_slowed_down, true))
        ARRAY_PUSH(driver->events,
                   event_new_note("Some sweeps of the threads were skipped, to keep perfspy to a third of a CPU. "
                                  "The others stand for that time too. A lower --rate avoids that."));
    /* To read every task can take seconds, which must not hold up a thread's capture. */
    for (size_t i = 0; driver->clock.is_single && i < context->followed.processes.count; i++)
        if (context->followed.processes.items[i]->swept_thread_count)
            task_sampler_tick(context, context->followed.processes.items[i], 1, driver->events);
    if (is_complete && context->sampling->is_single_sweep)
        backend_finish(context);
}

static void poll_all(struct sweep_driver *driver)
{
    const uint64_t period_ns = holds_poll_period_ns(driver->context->sampling, driver->context->locks),
                   min_period_per_read = 8;
    uint64_t started_ns = clock_now_ns(), reading_ns = 0;
    ARRAY_EACH(process, &driver->context->followed.processes) {
        struct hold_tracking tracking = tracking_of(driver, *process);
        uint64_t before_ns = clock_now_ns();
        lock_table_begin_reading(&(*process)->locks, (*process)->reader_tid);
        reading_ns += clock_now_ns() - before_ns;
        if (holds_poll(&tracking, before_ns) && before_ns >= driver->rested_ns)
            sweep(driver, *process, true, before_ns);
    }
    uint64_t interval_ns = (uint64_t)(random_between(&driver->clock.random, 0.75, 1.25) * (double)period_ns);
    driver->poll_due_ns = started_ns + MAX(interval_ns, MIN(reading_ns, period_ns) * min_period_per_read);
}

uint64_t sweep_driver_turn(struct sweep_driver *driver)
{
    notice_gap(driver);
    take_orders(driver);
    shared_locks_review(&driver->context->followed, driver->events);
    ARRAY_EACH(process, &driver->context->followed.processes) {
        follow_writes(driver, *process);
        loop_watch_update(*process, driver->events);
    }
    if (clock_now_ns() >= driver->poll_due_ns)
        poll_all(driver);
    if (now_or_end_ns(driver) >= driver->clock.due_ns)
        sweep_all(driver);
    return MIN(driver->poll_due_ns, driver->clock.due_ns);
}

void sweep_driver_let_go(struct sweep_driver *driver, struct followed_process *process)
{
    notice_gap(driver);
    struct hold_tracking tracking = tracking_of(driver, process);
    holds_stop(&tracking);
    ARRAY_EACH(lock, &process->locks.locks) {
        if (!lock->writes)
            continue;
        write_watch_close(TAKE_POINTER(lock->writes));
        struct event *event = event_new(EVENT_LOCK_CHANGE, clock_now_ns(), process->pid, 0);
        event->change.address = lock->lock.runtime_address;
        ARRAY_PUSH(driver->events, event);
    }
}

void sweep_driver_wind_up(struct sweep_driver *driver)
{
    notice_gap(driver);
    if (!driver->clock.is_single && sweep_clock_wind_up(&driver->clock, now_or_end_ns(driver)))
        sweep_each(driver);
    driver->clock.due_ns = UINT64_MAX;
}

void sweep_driver_stop(struct sweep_driver *driver)
{
    ARRAY_EACH(process, &driver->context->followed.processes) {
        sweep_driver_let_go(driver, *process);
    }
    file_owners_deinit(&driver->file_owners);
    release_watches_close(TAKE_POINTER(driver->release_watches));
}
