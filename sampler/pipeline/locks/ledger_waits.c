/* The half of ledger.h that is about threads that wait. */
#include "base/memory.h"
#include "sampler/pipeline/locks/known_locks.h"
#include "symbolize/locks/protocol.h"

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
    return wait->address && !lock_kind_is_global(wait->kind) &&
           (shows_every_wait(ledger) || (!wait->is_lock && image->locks.wants_contended));
}

/* Where no owner was found at the futex, only the function that waits tells what it is. */
static enum lock_kind kind_by_stack(const struct profile *profile, uint32_t stack, const struct lock_wait *wait)
{
    const int max_depth = 6;
    for (int depth = 0; depth < max_depth && stack != STACK_EMPTY; stack = profile->stacks.items[stack].caller) {
        const struct frame *frame = profile_frame(profile, profile->stacks.items[stack].frame);
        enum lock_kind kind = lock_kind_from_function(profile_string(profile, frame->name), wait->may_be_mutex);
        if (kind != LOCK_OTHER)
            return kind;
        depth += frame->kind != FRAME_KERNEL;
    }
    return LOCK_OTHER;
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
    enum lock_kind kind =
        wait->is_lock || wait->name ? wait->kind : kind_by_stack(ledger->profile, thread->last.stack, wait);
    ledger->has_seen_other_wait |= kind == LOCK_OTHER;
    if (kind == LOCK_OTHER ? !shows_every_wait(ledger)
                           : lock_kind_holder(kind) == HOLDER_RELEASER && !ledger->locks->is_wanted)
        return;
    bool is_new = !map_get(&image->locks.by_address, wait->address);
    struct known_lock *lock =
        lock_kind_is_global(kind) && wait->address == event->capture.runtime.global_lock
            ? known_lock_of_gil(ledger, image, &event->capture.runtime)
            : known_lock_at(ledger, image, wait->address, kind, lock_kind_is_global(kind) ? GIL_NAME : wait->name);
    known_lock_share(ledger, image, lock, wait->shared_key);
    if (is_new && lock->is_selected && wait->inner_owner && (!lock->shared || lock->shared->user_count == 1))
        credit_first_sight(ledger, lock, event);
    if (lock_kind_holder(kind) == HOLDER_OWNER_FIELD && !wait->is_lock && lock->is_selected)
        ARRAY_PUSH(&image->locks.recognised, (struct lock){.runtime_address = wait->address, .kind = kind});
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
    known_lock_entry(ledger, awaited)->waited_ns += length_ns;
    if (options->lists_holds && length_ns && thread->is_wanted && !lock_kind_is_global(awaited->kind))
        add_to_stretch(ledger, image, tid, thread, *sample, length_ns);
    return options->role == LOCK_ROLE_WAITER &&
           (awaited->is_selected || (image->locks.wants_contended && !lock_kind_is_global(awaited->kind)));
}

void lock_ledger_end_waits(struct lock_ledger *ledger, struct process_image *image)
{
    MAP_EACH(entry, &image->locks.waits_by_tid) {
        profile_add_sample(ledger->profile, entry->pointer);
        free(entry->pointer);
    }
    map_deinit(&image->locks.waits_by_tid);
}
