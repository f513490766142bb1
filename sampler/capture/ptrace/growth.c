#include "sampler/capture/ptrace/growth.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/memory.h"
#include "sampler/arch/system_calls.h"

/* Growth that has waited this long takes the stack of any stop just after a fault, as a guess. */
#define GUESS_AFTER_NS (250 * NS_PER_MS)
#define GIVE_UP_AFTER_NS (2 * NS_PER_S)

/* If a look or a stop is later than this, the stack that it leads to counts as a guess. */
#define MAX_DELAY_NS NS_PER_MS

/* The kernel's count of resident pages moves in batches, so less than this says nothing of the size of a fault. */
#define MIN_TELLING_BYTES (1 << 20)

void growth_watch_start(struct growth_watch *watch, const struct proc_stat *process, bool awaits_exec)
{
    watch->has_baseline = process->resident_bytes > 0;
    watch->resident_bytes = awaits_exec ? 0 : process->resident_bytes;
    watch->fault_count = process->fault_count;
    watch->stray_faults = 0;
    watch->looked_ns = host_now_ns(watch->host);
    ARRAY_EACH(thread, &watch->threads->threads) {
        thread->growth = (struct thread_growth){.fault_count = thread->stat.fault_count};
    }
}

/* What grew just after a thread was caught belongs with that capture, unless the thread is caught again at once. */
static void report_follow_up(struct growth_watch *watch, struct watched_thread *thread)
{
    if (!thread->growth.follow_up_bytes)
        return;
    struct event *event = event_new(EVENT_REPEATS, host_now_ns(watch->host), watch->threads->pid, watch->threads->pid);
    ARRAY_PUSH(&event->repeats,
               (struct repeat){thread->tid, TAKE_VALUE(thread->growth.follow_up_bytes, 0), THREAD_RUNNING});
    event_queue_push(&watch->context->queue, event);
}

static void report_uncaught(struct growth_watch *watch, struct watched_thread *thread)
{
    if (!thread->growth.owed_bytes)
        return;
    struct event *event = event_new(EVENT_CAPTURE, host_now_ns(watch->host), watch->threads->pid, thread->tid);
    event_set_name(event, thread->stat.name);
    event->capture.inner_tid = thread->inner_tid;
    event->capture.pthread = thread->pthread;
    event->capture.weight = TAKE_VALUE(thread->growth.owed_bytes, 0);
    event->capture.is_uncaught = true;
    thread->growth.is_doubtful = false;
    event_queue_push(&watch->context->queue, event);
}

static void count_faults(struct growth_watch *watch)
{
    ARRAY_EACH(thread, &watch->threads->threads) {
        struct thread_growth *growth = &thread->growth;
        uint64_t faults = thread->stat.fault_count - MIN(growth->fault_count, thread->stat.fault_count);
        growth->fault_count = thread->stat.fault_count;
        growth->has_faulted = faults > 0;
        growth->unshared_faults += faults;
        watch->stray_faults -= (int64_t)faults;
    }
}

static void credit(struct thread_growth *growth, uint64_t bytes, bool is_doubtful, uint64_t now_ns)
{
    growth->is_doubtful |= is_doubtful;
    if (growth->is_caught && !is_doubtful) {
        growth->follow_up_bytes += bytes;
        return;
    }
    if (!growth->owed_bytes)
        growth->owed_since_ns = now_ns;
    growth->owed_bytes += bytes;
}

/* The share of threads that have come and gone unseen is lost. */
static void share_out(struct growth_watch *watch, uint64_t bytes)
{
    uint64_t faults = (uint64_t)MAX(watch->stray_faults, 0), sharers = 0;
    watch->stray_faults -= (int64_t)faults;
    ARRAY_EACH(thread, &watch->threads->threads) {
        faults += thread->growth.unshared_faults;
        sharers += thread->growth.unshared_faults > 0;
    }
    /* Some faults were of huge pages or of runs of a file's pages, and nothing says whose. */
    bool is_doubtful = sharers > 1 && bytes > MIN_TELLING_BYTES + 2 * faults * (uint64_t)getpagesize();
    ARRAY_EACH(thread, &watch->threads->threads) {
        uint64_t own_faults = TAKE_VALUE(thread->growth.unshared_faults, 0);
        if (!own_faults || !bytes)
            continue;
        uint64_t share = (uint64_t)((unsigned __int128)bytes * own_faults / faults);
        credit(&thread->growth, share, is_doubtful || (watch->is_late && !thread->is_stopping), watch->looked_ns);
        bytes -= share;
        faults -= own_faults;
    }
    watch->context->tallies[TALLY_LOST] += bytes;
}

static bool has_unshared_faults(const struct growth_watch *watch)
{
    return ARRAY_ANY(thread, &watch->threads->threads, thread->growth.unshared_faults) || watch->stray_faults > 0;
}

static void measure(struct growth_watch *watch, const struct proc_stat *process)
{
    /* A new child has its parent's pages, and of its own about one for each fault. */
    if (!TAKE_VALUE(watch->has_baseline, true))
        watch->resident_bytes =
            process->resident_bytes - MIN(process->resident_bytes, process->fault_count * (uint64_t)getpagesize());
    bool has_faulted = process->fault_count != watch->fault_count;
    watch->stray_faults += (int64_t)(process->fault_count - TAKE_VALUE(watch->fault_count, process->fault_count));
    if (has_faulted || ARRAY_ANY(thread, &watch->threads->threads, thread->growth.is_caught))
        watch->update_threads(watch->threads, process->thread_count);
    count_faults(watch);
    /* A page is counted a moment before its fault is. */
    if (process->resident_bytes < watch->resident_bytes ||
        (process->resident_bytes > watch->resident_bytes && has_unshared_faults(watch))) {
        share_out(watch, process->resident_bytes - MIN(watch->resident_bytes, process->resident_bytes));
        watch->resident_bytes = process->resident_bytes;
    }
}

void growth_watch_look(struct growth_watch *watch, const struct proc_stat *process, pid_t stopping_tid)
{
    uint64_t now_ns = host_now_ns(watch->host);
    ARRAY_EACH(thread, &watch->threads->threads) {
        if (thread->tid == stopping_tid)
            continue;
        report_follow_up(watch, thread);
        if (now_ns - thread->growth.owed_since_ns > GIVE_UP_AFTER_NS)
            report_uncaught(watch, thread);
        thread->growth.older_bytes = thread->growth.owed_bytes;
    }
    uint64_t longest_interval_ns = 3 * NS_PER_S / watch->context->sampling->rate_hz / 2;
    watch->is_late = now_ns - TAKE_VALUE(watch->looked_ns, now_ns) > longest_interval_ns + MAX_DELAY_NS;
    if (process->resident_bytes)
        measure(watch, process);
    ARRAY_EACH(thread, &watch->threads->threads) {
        /* A capture holds while the thread goes on faulting or only waits for a CPU, as its next stop may be late. */
        thread->growth.is_caught &= thread->stat.state == 'R' && (thread->growth.has_faulted || !thread->progress_ns);
    }
    watch->context->tallies[TALLY_LOST] += TAKE_VALUE(watch->threads->orphaned_bytes, 0);
}

void growth_watch_flush(struct growth_watch *watch)
{
    ARRAY_EACH(thread, &watch->threads->threads) {
        report_follow_up(watch, thread);
        report_uncaught(watch, thread);
    }
}

bool growth_is_due(const struct watched_thread *thread)
{
    const struct thread_growth *growth = &thread->growth;
    return thread->stat.state == 'R' && growth->has_faulted && (growth->owed_bytes || growth->follow_up_bytes);
}

void growth_note_request(struct watched_thread *thread, uint64_t asked_ns)
{
    thread->growth.faults_before_stop = thread->stat.fault_count;
    thread->growth.is_stop_late = asked_ns > thread->growth.counted_ns + MAX_DELAY_NS;
}

void growth_note_stop(struct watched_thread *thread, const struct stopped_thread *stopped)
{
    struct thread_growth *growth = &thread->growth;
    bool has_faulted_since = thread->stat.fault_count != growth->faults_before_stop;
    growth->is_caught = stopped->is_in_fault || (has_faulted_since && !system_call_was_waiting(stopped));
    /* If the stop was late or missed the fault, the thread may have finished what grew, and begun something else. */
    bool is_past_fault = !stopped->is_in_fault && !stopped->is_in_call;
    growth->is_doubtful |= growth->is_caught && (growth->is_stop_late || is_past_fault);
}

void growth_pay(struct watched_thread *thread, struct capture *capture, uint64_t now_ns)
{
    struct thread_growth *growth = &thread->growth;
    bool is_overdue = growth->owed_bytes && now_ns - growth->owed_since_ns > GUESS_AFTER_NS;
    if (!growth->is_caught && (!is_overdue || system_call_blocks(capture->system_call)))
        return;
    bool is_guessed = TAKE_VALUE(growth->is_doubtful, false) || is_overdue;
    capture->weight = TAKE_VALUE(growth->owed_bytes, 0) + TAKE_VALUE(growth->follow_up_bytes, 0);
    uint64_t older_bytes = TAKE_VALUE(growth->older_bytes, 0);
    capture->guessed_weight = is_guessed ? capture->weight : MIN(older_bytes, capture->weight);
    /* Later growth must not be added to a guessed stack. */
    growth->is_caught &= !is_guessed;
}
