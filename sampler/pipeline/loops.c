#include "sampler/pipeline/loops.h"

#include <errno.h>
#include <string.h>

#include "sampler/pipeline/locks/known_locks.h"

void loops_see(struct lock_ledger *ledger, struct process_image *image, struct loop_change change, uint64_t ts_ns)
{
    struct known_lock *lock = map_get_pointer(&image->locks.by_address, change.key);
    if (!lock)
        lock =
            known_lock_add(ledger, image, &(struct lock){.runtime_address = change.key, LOCK_LOOP, .name = LOOP_NAME});
    lock->is_running = change.is_running;
    known_lock_reconsider(ledger, image, lock, ts_ns);
    ledger->has_seen_loop = true;
}

bool loops_are_called(const struct process_image *image, const char *name)
{
    return strcmp(name, LOOP_NAME) == 0 && event_loops_of(&image->runtime);
}

struct error *loops_check(const struct lock_ledger *ledger)
{
    if (ledger->locks->role != LOCK_ROLE_WAITER)
        return NULL;
    return error_hint(error_new("no thread waits for an event loop: its tasks do"),
                      "`perfspy record --tasks` samples those, and --lock-held " LOOP_NAME " what keeps them waiting.");
}

struct error *loops_explain_absence(const struct lock_ledger *ledger, const struct process_image *image,
                                    const char *name, struct error *error)
{
    if (!error || strcmp(name, LOOP_NAME) != 0 || (error->code != ENOENT && error->code != EAGAIN))
        return error;
    struct error *plainer = error_new("%s has no event loop: it is not a Python that perfspy can read",
                                      profile_string(ledger->profile, image->name));
    plainer->code = error->code;
    error_free(error);
    return error_hint(plainer, "Name one of its locks, or give no name for all that can be found.");
}

void loops_note_if_none(struct lock_ledger *ledger)
{
    if (ledger->has_named_loop && !ledger->has_seen_loop)
        profile_add_passing_note(ledger->profile,
                                 "No event loop was seen to run: neither asyncio's, uvloop's nor gevent's hub. If the "
                                 "target's children have the loops, add --subprocesses.");
}
