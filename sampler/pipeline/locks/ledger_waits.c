/* The half of ledger.h that is about threads that wait. */
#include "base/memory.h"
#include "sampler/pipeline/locks/known_locks.h"
#include "sampler/pipeline/locks/waiter_names.h"
#include "symbolize/locks/waits/functions.h"
#include "symbolize/locks/waits/monitor.h"

/* `locks` and `dump` show a thread that is blocked on any futex. In a profile of samples it stays a mere sleeper, as
 * most such threads are only idle. */
static bool shows_every_wait(const struct lock_ledger *ledger)
{
    return ledger->locks->lists_holds || ledger->sampling->is_single_sweep;
}

bool lock_ledger_needs_wait_stack(const struct lock_ledger *ledger, const struct process_image *image,
                                  const struct capture *capture)
{
    const struct lock_wait *wait = &capture->wait;
    const struct image_locks *locks = &image->locks;
    if (!wait->address || lock_kind_is_global(wait->kind))
        return false;
    if (shows_every_wait(ledger) || (!wait->is_lock && (locks->wants_contended || locks->may_have_releasers)))
        return true;
    return (locks->wants_contended || locks->awaits_waiters) &&
           waiter_names_need_stack(ledger, image, map_get_pointer(&locks->by_address, wait->address));
}

static struct futex_guess judge_by_function(const struct waiting_function *function, const struct event *event)
{
    const struct capture *capture = &event->capture;
    uint64_t futex = capture->wait.address + capture->wait.futex_offset;
    uint64_t monitor = function->enters_monitor
                           ? monitor_find(event->tid, &capture->stack, capture->registers.values[REGISTER_SP])
                           : 0;
    return monitor ? (struct futex_guess){WAIT_LOCK, LOCK_FUTEX, monitor}
                   : (struct futex_guess){function->wait, function->kind, futex - function->futex_offset};
}

/* Some states of a lock look like any other futex. So do most of the waits on a RwLock's second word. */
static struct futex_guess judge_by_earlier_waits(const struct process_image *image, struct futex_guess guess)
{
    for (uint64_t offset = 0; offset <= sizeof(uint32_t); offset += sizeof(uint32_t)) {
        const struct known_lock *lock = map_get_pointer(&image->locks.by_address, guess.runtime_address - offset);
        if (lock && lock->kind == LOCK_FUTEX && (lock->is_certain || lock->was_ordered))
            return (struct futex_guess){WAIT_LOCK, LOCK_FUTEX, guess.runtime_address - offset};
        if (lock && !offset && guess.kind != LOCK_OTHER && lock_kind_holder(lock->kind) == HOLDER_OWNER_FIELD)
            return (struct futex_guess){WAIT_LOCK, lock->kind, guess.runtime_address};
    }
    return guess;
}

/* Weighs what the backend made of the futex against the functions that wait. `is_certain` is as in `known_lock`. */
static struct futex_guess judge(const struct lock_ledger *ledger, struct process_image *image,
                                const struct event *event, const struct known_thread *thread, bool *is_certain)
{
    const struct lock_wait *wait = &event->capture.wait;
    struct futex_guess guess = {event->capture.wait_kind
                                    ?: wait->is_lock ? WAIT_LOCK
                                                     : WAIT_FUTEX,
                                wait->kind, wait->address};
    *is_certain = true;
    if (wait->is_lock || wait->name || wait->is_object)
        return guess;
    const struct waiting_function *function =
        waiting_function_find(ledger->profile, thread->last.stack, &image->locks.waiting_functions);
    if (function && (function->weight != WEIGHT_HINT || guess.wait == WAIT_FUTEX) &&
        (wait->may_be_mutex || !function->needs_mutex_value))
        return judge_by_function(function, event);
    bool is_by_value = wait->may_be_mutex && guess.kind == LOCK_FUTEX && !wait->futex_offset;
    *is_certain = !is_by_value;
    return is_by_value || guess.wait == WAIT_FUTEX ? judge_by_earlier_waits(image, guess) : guess;
}

/* Whether the profile gets an entry for what the thread waits for. */
static bool is_entered(const struct lock_ledger *ledger, const struct process_image *image, struct futex_guess guess)
{
    const struct lock_options *options = ledger->locks;
    if (guess.kind != LOCK_OTHER)
        return lock_kind_holder(guess.kind) != HOLDER_RELEASER || options->is_wanted || ledger->profile->has_timeline;
    /* Where each waiter has a futex of its own, that stands in for the lock, to which it does not lead. */
    return shows_every_wait(ledger) || waiter_names_find_range(image, guess.runtime_address) ||
           (wait_traits(guess.wait)->is_lock_like &&
            (options->role == LOCK_ROLE_WAITER || image->locks.awaits_waiters));
}

/* The sweep that finds a lock through a waiter has mostly passed its holder already, but the lock was held, so count
 * that. Where polls time the holds, they begin only now, which is half a sweep late on average. */
static void credit_first_sight(struct lock_ledger *ledger, struct known_lock *lock, const struct event *event)
{
    lock->found_ns = event->ts_ns;
    lock->credit_ns = event->capture.weight * NS_PER_S / ledger->sampling->rate_hz;
    if (ledger->locks->lists_holds)
        known_lock_entry(ledger, lock)->held_ns += TAKE_VALUE(lock->credit_ns, 0) / 2;
    known_lock_entry(ledger, lock)->held_ns += lock->credit_ns;
}

void lock_ledger_read_wait(struct lock_ledger *ledger, struct process_image *image, const struct event *event,
                           struct known_thread *thread)
{
    const struct lock_wait *wait = &event->capture.wait;
    thread->waits_for = NULL;
    /* A thread that has just got the GIL may still sleep on one of the mutexes inside it. */
    if (!wait->address || event->capture.state == THREAD_RUNNING ||
        (lock_kind_is_global(wait->kind) && event->capture.runtime.holds_global_lock))
        return;
    bool is_certain;
    struct futex_guess guess = judge(ledger, image, event, thread, &is_certain);
    enum lock_kind kind = guess.kind;
    uint64_t address = guess.runtime_address;
    thread->wait_kind = guess.wait;
    ledger->has_seen_other_wait |= kind == LOCK_OTHER;
    if (!is_entered(ledger, image, guess))
        return;
    bool is_new = !map_get(&image->locks.by_address, address);
    struct known_lock *lock =
        lock_kind_is_global(kind) && address == event->capture.runtime.global_lock
            ? known_lock_of_gil(ledger, image, &event->capture.runtime)
            : known_lock_at(ledger, image, address, kind, lock_kind_is_global(kind) ? GIL_NAME : wait->name);
    lock->is_certain |= is_certain && kind == lock->kind;
    known_lock_share(ledger, image, lock, address == wait->address ? wait->shared_key : 0);
    if (wait->is_object && !TAKE_VALUE(lock->is_object, true))
        known_lock_reconsider(ledger, image, lock, event->ts_ns);
    if (wait->is_object && guess.wait != WAIT_THREAD_EXIT)
        object_names_see(ledger, image, lock, address);
    waiter_names_see(ledger, image, lock, thread, address, wait->name);
    if (is_new && lock->is_selected && wait->inner_owner && (!lock->shared || lock->shared->user_count == 1))
        credit_first_sight(ledger, lock, event);
    if (lock_kind_holder(kind) == HOLDER_OWNER_FIELD && !wait->is_lock && lock->is_selected)
        ARRAY_PUSH(&image->locks.recognised, (struct lock){.runtime_address = address, .kind = kind});
    if (lock_traits(lock->kind)->has_readers && lock->is_selected && !wait->inner_owner &&
        event->capture.state == THREAD_SLEEPING)
        lock_ledger_note_readers(ledger);
    thread->waits_for = lock;
}

/* An idle thread would have a sample in each sweep, so the samples of one stretch of waiting are merged. */
static void add_to_stretch(struct lock_ledger *ledger, struct process_image *image, pid_t tid,
                           const struct known_thread *thread, struct sample sample, uint64_t length_ns)
{
    struct profile *profile = ledger->profile;
    /* These are the only samples that `locks` records. */
    profile->lock_role = LOCK_ROLE_WAITER;
    sample.stack = thread->last.stack;
    sample.lock = thread->waits_for->id;
    profile->tallies[TALLY_TRUNCATED] += thread->last.is_truncated * (uint64_t)sample.weight;
    profile->tallies[TALLY_UNNAMED] += thread->last.has_unnamed * (uint64_t)sample.weight;
    profile->tallies[TALLY_GUESSED] += thread->last.is_guessed * (uint64_t)sample.weight;

    struct sample *last = map_get_or_zalloc(&image->locks.waits_by_tid, (uint64_t)tid, sizeof *last);
    sample.thread = process_image_thread_entry(image, profile, tid);
    /* A sweep is at a random point of its period. */
    if (last->thread == sample.thread && last->stack == sample.stack && last->waits_for == sample.waits_for &&
        last->state == sample.state && sample.ts_ns < last->ts_ns + 2 * length_ns)
        sample.weight += last->weight;
    else if (last->weight > 0)
        profile_add_sample(profile, last);
    *last = sample;
}

bool lock_ledger_count_wait(struct lock_ledger *ledger, struct process_image *image, pid_t tid,
                            const struct known_thread *thread, struct sample *sample)
{
    const struct lock_options *options = ledger->locks;
    const struct known_lock *awaited = thread->waits_for;
    uint64_t length_ns = (uint64_t)sample->weight * NS_PER_S / ledger->sampling->rate_hz;
    sample->waits_for = awaited->id & 0xffffff;
    /* Otherwise it is there only for `why`. No table shows an unsure lock that nobody used. */
    if (options->is_wanted || lock_kind_holder(awaited->kind) != HOLDER_RELEASER)
        known_lock_entry(ledger, awaited)->waited_ns += length_ns;
    else
        known_lock_entry(ledger, awaited)->is_unsure = true;
    if (options->lists_holds && length_ns && thread->is_wanted && !lock_kind_is_global(awaited->kind))
        add_to_stretch(ledger, image, tid, thread, *sample, length_ns);
    return options->role == LOCK_ROLE_WAITER &&
           (awaited->is_selected || (image->locks.wants_contended && !lock_kind_is_global(awaited->kind)));
}

void lock_ledger_end_waits(struct lock_ledger *ledger, struct process_image *image)
{
    MAP_EACH(entry, &image->locks.waits_by_tid) {
        profile_add_sample(ledger->profile, entry->pointer);
    }
    MAP_FREE(&image->locks.waits_by_tid, free);
}
