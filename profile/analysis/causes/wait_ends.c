#include "profile/analysis/causes/wait_ends.h"

#include "base/memory.h"

#define MAX_RUNS_IN_A_WAIT 2

/* How many of the threads that had one tid are searched, newest first. A file may give all its threads the same. */
#define MAX_THREADS_OF_A_TID 64

struct timed_wake {
    uint64_t ts_ns;
    const struct wake *wake;
};

typedef ARRAY(struct timed_wake) wake_list;

static bool is_same_wait(const struct sample *a, const struct sample *b)
{
    return a->stack == b->stack && a->wait_kind == b->wait_kind && a->waits_for == b->waits_for;
}

/* A child's exit is told by SIGCHLD. */
static bool is_signal(const struct wake *wake)
{
    return wake->via == WAIT_SIGNAL || wake->via == WAIT_CHILD_EXIT;
}

bool wake_is_release(const struct wake *wake)
{
    return wake->source == WAKE_BY_THREAD && !is_signal(wake);
}

enum wait_kind wake_means(const struct wake *wake, const struct sample *sleeper)
{
    enum wait_kind kind = sleeper->wait_kind;
    bool is_vague = kind == WAIT_NONE || kind == WAIT_EVENT || kind == WAIT_OTHER || wait_traits(kind)->needs_no_thread;
    bool is_join = kind == WAIT_FUTEX && wake->via == WAIT_THREAD_EXIT;
    bool was_cut_short = wait_traits(kind)->outlasts_signals && is_signal(wake);
    return wake->via && (is_vague || is_join || was_cut_short) ? wake->via : kind;
}

/* Whether the sleeper was woken without getting what it waits for. A timer's signal is never that. */
static bool is_interruption(const struct sample *sample, const struct wake *wake)
{
    const struct wait_traits *traits = wait_traits(sample->wait_kind);
    if (traits->is_lock_like)
        return !wake_is_release(wake);
    return is_signal(wake) && (traits->outlasts_signals || wake->source == WAKE_BY_TIMER);
}

/* `wakes` are the thread's own, in time order. */
static void find_ends(struct wait_ends *ends, uint32_t thread, const wake_list *wakes)
{
    const struct profile *profile = ends->profile;
    const uint32_t *first = ends->by_thread.indices + ends->by_thread.starts[thread];
    const struct sample *next = NULL;
    uint32_t next_sleep = NO_SAMPLE, next_idle = NO_SAMPLE, runs_before_it = 0;
    size_t wakes_left = wakes->count;
    for (size_t i = ends->by_thread.starts[thread + 1] - ends->by_thread.starts[thread]; i-- > 0;) {
        const struct sample *sample = &profile->samples.items[first[i]];
        struct wait_end end = {.ts_ns = next ? next->ts_ns : UINT64_MAX, .last_retry = NO_SAMPLE};
        for (; wakes_left && wakes->items[wakes_left - 1].ts_ns >= sample->ts_ns; wakes_left--) {
            const struct wake *wake = wakes->items[wakes_left - 1].wake;
            *(wake->source == WAKE_OWNER_SEEN ? &end.owner : &end.wake) = wake;
        }
        if (end.wake)
            end.ts_ns = end.wake->ts_ns;
        /* After an interruption, a sample or two may find the thread on its way back to sleep. */
        bool sleeps_again = next_sleep != NO_SAMPLE && is_same_wait(sample, &profile->samples.items[next_sleep]) &&
                            (end.wake ? runs_before_it <= MAX_RUNS_IN_A_WAIT : next && sample_is_asleep(next));
        if (sleeps_again) {
            const struct wait_end *later = &ends->of_samples[next_sleep];
            if (!end.wake || is_interruption(sample, end.wake))
                end = (struct wait_end){later->wake, end.owner, later->ts_ns, .last_retry = later->last_retry};
            else if (end.wake->source == WAKE_BY_TIMER)
                end.last_retry = later->last_retry == NO_SAMPLE ? next_sleep : later->last_retry;
        }
        end.next_idle = next_idle = sample_may_be_idle(sample) ? first[i] : next_idle;
        next_sleep = sample_is_asleep(sample) ? first[i] : next_sleep;
        runs_before_it = sample_is_asleep(sample) ? 0 : runs_before_it + (sample->state == THREAD_RUNNING);
        ends->of_samples[first[i]] = end;
        next = sample;
    }
}

static void find_all_ends(struct wait_ends *ends)
{
    const struct profile *profile = ends->profile;
    AUTO_FREE wake_list *wakes = must_zalloc(profile->threads.count * sizeof *wakes);
    ARRAY_EACH(wake, &profile->wakes) {
        ARRAY_PUSH(&wakes[wake->thread], (struct timed_wake){wake->ts_ns, wake});
    }
    for (uint32_t thread = 0; thread < profile->threads.count; thread++) {
        ARRAY_SORT(&wakes[thread], array_compare_keys);
        find_ends(ends, thread, &wakes[thread]);
        free(wakes[thread].items);
    }
}

static void find_ended_waits(struct wait_ends *ends)
{
    const struct profile *profile = ends->profile;
    for (size_t i = 0; i < profile->wakes.count; i++)
        ends->of_wakes[i] = (struct ended_wait){NO_SAMPLE, NO_SAMPLE};
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct wake *wakes[] = {ends->of_samples[i].wake, ends->of_samples[i].owner};
        for (size_t k = 0; k < COUNT_OF(wakes) && sample_is_asleep(&profile->samples.items[i]); k++) {
            struct ended_wait *wait = wakes[k] ? &ends->of_wakes[wakes[k] - profile->wakes.items] : NULL;
            if (wait)
                *wait = (struct ended_wait){wait->first == NO_SAMPLE ? i : wait->first, i};
        }
    }
}

void wait_ends_init(struct wait_ends *ends, const struct profile *profile)
{
    *ends = (struct wait_ends){.profile = profile,
                               .of_samples = must_zalloc(profile->samples.count * sizeof *ends->of_samples),
                               .of_wakes = must_zalloc(profile->wakes.count * sizeof *ends->of_wakes),
                               .earlier_threads = must_zalloc(profile->threads.count * sizeof(uint32_t))};
    thread_samples_init(&ends->by_thread, profile);
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        uint64_t tid = (uint64_t)profile->threads.items[i].tid;
        ends->earlier_threads[i] = (uint32_t)map_get(&ends->threads_by_id, tid);
        map_put(&ends->threads_by_id, tid, i + 1ULL);
    }
    find_all_ends(ends);
    find_ended_waits(ends);
}

void wait_ends_deinit(struct wait_ends *ends)
{
    map_deinit(&ends->threads_by_id);
    thread_samples_deinit(&ends->by_thread);
    free(ends->of_samples);
    free(ends->of_wakes);
    free(ends->earlier_threads);
}

uint32_t wait_ends_waker(const struct wait_ends *ends, const struct wake *wake)
{
    const struct profile *profile = ends->profile;
    uint32_t entry = wake->waker_tid ? (uint32_t)map_get(&ends->threads_by_id, (uint64_t)wake->waker_tid) : 0;
    for (int i = 0; i < MAX_THREADS_OF_A_TID && entry; i++, entry = ends->earlier_threads[entry - 1]) {
        uint32_t start = ends->by_thread.starts[entry - 1];
        if (profile->threads.items[entry - 1].pid == wake->waker_pid && start < ends->by_thread.starts[entry] &&
            profile->samples.items[ends->by_thread.indices[start]].ts_ns <= wake->ts_ns)
            return entry;
    }
    return 0;
}
