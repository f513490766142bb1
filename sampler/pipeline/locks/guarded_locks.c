#include "sampler/pipeline/locks/guarded_locks.h"

#include "base/memory.h"
#include "sampler/pipeline/locks/known_locks.h"

#define NOTABLE_SHARE 0.05

void guarded_locks_claim(struct process_image *image, struct known_lock *lock, pid_t tid)
{
    pid_t last_tid = TAKE_VALUE(lock->owner, tid);
    struct known_thread *last = last_tid == tid ? NULL : map_get_pointer(&image->threads, (uint64_t)last_tid);
    if (last)
        ARRAY_KEEP(held, &last->holds, *held != lock);
}

void guarded_locks_add_unclaimed(struct known_lock *lock, const struct held_time *time)
{
    lock->unclaimed_ns += time->held_ns;
    lock->was_unclaimed_long |= time->is_long;
}

void guarded_locks_note_unclaimed(struct lock_ledger *ledger, struct known_lock *lock)
{
    struct profile_lock *totals = known_lock_entry(ledger, lock);
    bool is_notable = (double)TAKE_VALUE(lock->unclaimed_ns, 0) > NOTABLE_SHARE * (double)totals->held_ns;
    is_notable |= TAKE_VALUE(lock->was_unclaimed_long, false);
    /* `why` says of each wait how its holder is known. */
    if (!is_notable || ledger->sampling->is_single_sweep || ledger->locks->explains_waits)
        return;
    totals->has_releasers = true;
    if (ledger->locks->role != LOCK_ROLE_WAITER)
        profile_add_passing_note(
            ledger->profile, "%s was held at times by no thread seen in a `with` block, as after a bare acquire(). %s",
            profile_string(ledger->profile, totals->name),
            ledger->releasers.is_on ? "Such a holder is known only while a thread waits, as the next to release it."
                                    : "Finding such a holder takes eBPF.");
}
