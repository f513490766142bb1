/* How ptrace's memory mode shares growth among threads, on scripted readings of a process that does not exist. */
#include <criterion/criterion.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sampler/capture/ptrace/growth.h"

#define PAGES(count) ((uint64_t)(count) * (uint64_t)getpagesize())
#define PERIOD_NS (10 * NS_PER_MS)

static const struct stopped_thread in_fault = {.is_in_fault = true, .system_call = NOT_IN_SYSTEM_CALL};
static const struct stopped_thread in_own_code = {.system_call = NOT_IN_SYSTEM_CALL};
static const struct stopped_thread in_sleep = {.is_in_call = true, .system_call = SYS_clock_nanosleep};

static uint64_t now_ns;
static struct proc_stat process;
static struct watched_thread *first, *second;
static struct thread_table table = {.pid = 1};
static const struct sampling sampling = {.rate_hz = NS_PER_S / PERIOD_NS};
static struct backend_context context = {.sampling = &sampling};
static struct growth_watch watch;

static uint64_t read_clock(clockid_t clock)
{
    (void)clock;
    return now_ns;
}

/* The script has changed the threads already. */
static void update_threads(struct thread_table *unused, unsigned thread_count)
{
    (void)unused, (void)thread_count;
}

static void start(void)
{
    static const struct host host = {.clock_read_ns = read_clock};
    cr_assert_null(event_queue_init(&context.queue));
    now_ns = 100 * NS_PER_S;
    process.resident_bytes = PAGES(1000);
    for (pid_t tid = 1; tid <= 2; tid++)
        ARRAY_PUSH(&table.threads, (struct watched_thread){.tid = tid, .stat.state = 'R'});
    first = &table.threads.items[0];
    second = &table.threads.items[1];
    watch = (struct growth_watch){&context, &host, &table, .update_threads = update_threads};
    growth_watch_start(&watch, &process, false);
}

static void finish(void)
{
    free(table.threads.items);
    event_queue_deinit(&context.queue);
}

TestSuite(growth_sharing, .init = start, .fini = finish);

/* `thread` is NULL for one that comes and goes between two looks. */
static void fault(struct watched_thread *thread, uint64_t count, uint64_t pages)
{
    if (thread)
        thread->stat.fault_count += count;
    process.fault_count += count;
    process.resident_bytes += PAGES(pages);
}

static void look_after(uint64_t duration_ns)
{
    now_ns += duration_ns;
    first->growth.counted_ns = second->growth.counted_ns = now_ns;
    growth_watch_look(&watch, &process, 0);
}

/* Stops the thread, and checks how many pages its capture stands for and how many of those are a guess. */
#define assert_stop_weighs(thread, stopped, pages, guessed_pages) \
    do { \
        struct capture capture = {.system_call = (stopped).system_call}; \
        growth_note_request(thread, now_ns); \
        growth_note_stop(thread, &(stopped)); \
        growth_pay(thread, &capture, now_ns); \
        cr_assert_eq(capture.weight, PAGES(pages)); \
        cr_assert_eq(capture.guessed_weight, PAGES(guessed_pages)); \
    } while (0)

static const struct event *only_event(enum event_type type)
{
    cr_assert_eq(context.queue.unpublished.count, 1);
    cr_assert_eq(context.queue.unpublished.items[0]->type, type);
    return context.queue.unpublished.items[0];
}

Test(growth_sharing, follows_each_threads_faults)
{
    fault(first, 30, 30);
    fault(second, 10, 10);
    look_after(PERIOD_NS);
    assert_stop_weighs(first, in_fault, 30, 0);
    assert_stop_weighs(second, in_fault, 10, 0);
}

Test(growth_sharing, stops_only_a_running_thread_that_has_just_faulted)
{
    fault(first, 5, 5);
    look_after(PERIOD_NS);
    cr_assert(growth_is_due(first));
    cr_assert_not(growth_is_due(second));
    first->stat.state = 'S';
    cr_assert_not(growth_is_due(first));
}

Test(growth_sharing, counts_the_share_of_an_unseen_thread_as_lost)
{
    fault(first, 30, 30);
    fault(NULL, 10, 10);
    look_after(PERIOD_NS);
    assert_stop_weighs(first, in_fault, 30, 0);
    cr_assert_eq(context.tallies[TALLY_LOST], PAGES(10));
}

Test(growth_sharing, waits_for_a_stop_in_a_fault_and_guesses_only_when_overdue)
{
    fault(first, 8, 8);
    look_after(PERIOD_NS);
    assert_stop_weighs(first, in_own_code, 0, 0);
    now_ns += 300 * NS_PER_MS;
    assert_stop_weighs(first, in_sleep, 0, 0);
    assert_stop_weighs(first, in_own_code, 8, 8);
}

Test(growth_sharing, counts_what_is_left_from_an_earlier_tick_as_a_guess)
{
    fault(first, 8, 8);
    look_after(PERIOD_NS);
    fault(first, 3, 3);
    look_after(PERIOD_NS);
    assert_stop_weighs(first, in_fault, 11, 8);
}

Test(growth_sharing, is_a_guess_after_a_late_look)
{
    fault(first, 8, 8);
    look_after(5 * PERIOD_NS);
    assert_stop_weighs(first, in_fault, 8, 8);
}

Test(growth_sharing, is_a_guess_after_a_late_stop)
{
    fault(first, 8, 8);
    look_after(PERIOD_NS);
    now_ns += 2 * NS_PER_MS;
    assert_stop_weighs(first, in_fault, 8, 8);
}

Test(growth_sharing, is_a_guess_when_one_of_two_threads_had_huge_pages)
{
    fault(first, 1, 511);
    fault(second, 1, 1);
    look_after(PERIOD_NS);
    assert_stop_weighs(second, in_fault, 256, 256);
}

Test(growth_sharing, adds_what_directly_follows_a_capture_to_that_capture)
{
    fault(first, 8, 8);
    look_after(PERIOD_NS);
    assert_stop_weighs(first, in_fault, 8, 0);
    fault(first, 3, 3);
    look_after(PERIOD_NS);
    look_after(PERIOD_NS);
    const struct repeat *repeat = only_event(EVENT_REPEATS)->repeats.items;
    cr_assert_eq(repeat->tid, first->tid);
    cr_assert_eq(repeat->weight, PAGES(3));
}

Test(growth_sharing, reports_growth_without_a_stack_after_two_seconds)
{
    fault(first, 8, 8);
    look_after(PERIOD_NS);
    look_after(NS_PER_S);
    cr_assert_eq(context.queue.unpublished.count, 0);
    look_after(NS_PER_S + PERIOD_NS);
    const struct capture *capture = &only_event(EVENT_CAPTURE)->capture;
    cr_assert(capture->is_uncaught);
    cr_assert_eq(capture->weight, PAGES(8));
}

Test(growth_sharing, counts_memory_that_was_freed_and_is_touched_again)
{
    process.resident_bytes -= PAGES(100);
    look_after(PERIOD_NS);
    fault(first, 40, 40);
    look_after(PERIOD_NS);
    growth_watch_flush(&watch);
    cr_assert_eq(only_event(EVENT_CAPTURE)->capture.weight, PAGES(40));
}

Test(growth_sharing, takes_a_failed_reading_for_no_change)
{
    growth_watch_look(&watch, &(struct proc_stat){0}, 0);
    fault(first, 8, 8);
    look_after(PERIOD_NS);
    assert_stop_weighs(first, in_fault, 8, 0);
}
