#include "sampler/pipeline/locks/ledger.h"

#include <sys/param.h>

#include "base/memory.h"
#include "sampler/arch/system.h"
#include "sampler/pipeline/locks/guarded_locks.h"
#include "sampler/pipeline/locks/known_locks.h"
#include "sampler/pipeline/locks/long_holds.h"
#include "sampler/pipeline/locks/releaser_notes.h"
#include "sampler/pipeline/loops.h"

static void forget_unused(void *self, uint64_t stale_ns)
{
    (void)stale_ns;
    struct lock_ledger *ledger = self;
    MAP_EACH(entry, &ledger->processes->images) {
        image_locks_forget_unused(entry->pointer);
    }
}

static void forget_module(void *self, const struct module *module)
{
    struct lock_ledger *ledger = self;
    lock_finder_forget_module(ledger->finder, module);
}

static void renumber(void *self, struct copier *copier)
{
    struct lock_ledger *ledger = self;
    MAP_EACH(entry, &ledger->processes->images) {
        image_locks_renumber(entry->pointer, copier);
    }
    releasers_renumber(&ledger->releasers, copier);
}

void lock_ledger_init(struct lock_ledger *ledger, const struct sampling *sampling, const struct lock_options *locks,
                      const struct process_table *processes, upkeep *clients)
{
    *ledger = (struct lock_ledger){.sampling = sampling,
                                   .locks = locks,
                                   .profile = processes->profile,
                                   .finder = lock_finder_new(),
                                   .processes = processes};
    ledger->profile->lock_role = locks->role;
    upkeep_register(clients, (struct upkeep_client){ledger, forget_unused, forget_module, renumber});
}

void lock_ledger_deinit(struct lock_ledger *ledger)
{
    MAP_FREE(&ledger->shared_locks, free);
    releasers_deinit(&ledger->releasers);
    map_deinit(&ledger->met_names);
    lock_finder_free(ledger->finder);
}

void lock_ledger_select(struct lock_ledger *ledger, struct process_image *image, const struct lock_order *order)
{
    struct image_locks *locks = &image->locks;
    locks->wants_gil = order->wants_gil;
    locks->wants_contended = order->wants_contended;
    locks->wants_objects = order->wants_objects;
    locks->ownerless.count = 0;
    MAP_EACH(entry, &locks->by_address) {
        ((struct known_lock *)entry->pointer)->was_ordered = false;
    }
    ARRAY_EACH(found, &order->locks) {
        struct known_lock *lock = known_lock_add(ledger, image, found);
        if (lock_kind_holder(lock->kind) == HOLDER_WRITES && !lock->was_ordered)
            ARRAY_PUSH(&locks->ownerless, lock);
        lock->was_ordered = true;
    }
    uint64_t now_ns = host_now_ns(image->host);
    locks->first_order_ns = locks->first_order_ns ?: lock_ledger_clock(ledger, now_ns);
    MAP_EACH(entry, &locks->by_address) {
        known_lock_reconsider(ledger, image, entry->pointer, now_ns);
    }
}

/* Undoes credit_first_sight() if the same sweep does capture the lock's holder, as that sample counts instead. */
static void take_back_credit(struct lock_ledger *ledger, struct known_lock *lock, uint64_t ts_ns)
{
    const uint64_t sweeps_per_period = 10;
    uint64_t credit_ns = TAKE_VALUE(lock->credit_ns, 0), *held_ns = &known_lock_entry(ledger, lock)->held_ns;
    if (ts_ns < lock->found_ns + credit_ns / sweeps_per_period)
        *held_ns -= MIN(*held_ns, credit_ns);
}

void lock_ledger_read_holds(struct lock_ledger *ledger, struct process_image *image, struct event *event,
                            struct known_thread *thread)
{
    struct capture *capture = &event->capture;
    if (capture->runtime.global_lock && image->locks.wants_gil) {
        known_lock_of_gil(ledger, image, &capture->runtime);
        if (capture->runtime.holds_global_lock)
            ARRAY_PUSH(&capture->held, (struct held_lock){.address = capture->runtime.global_lock});
    }
    if (capture->held_loop) {
        loops_see(ledger, image, (struct loop_change){capture->held_loop, true}, event->ts_ns);
        ARRAY_PUSH(&capture->held, (struct held_lock){.address = capture->held_loop});
    }
    thread->holds.count = 0;
    ARRAY_EACH(held, &capture->held) {
        struct known_lock *lock = known_lock_at(ledger, image, held->address, held->kind ?: LOCK_MUTEX, NULL);
        if (lock->kind == LOCK_OBJECT)
            object_names_see(ledger, image, lock, held->address);
        held->id = lock->id;
        take_back_credit(ledger, lock, event->ts_ns);
        if (lock_kind_is_guarded(lock->kind))
            guarded_locks_claim(image, lock, event->tid);
        if (lock->is_selected)
            ARRAY_PUSH(&thread->holds, lock);
    }
}

/* Counts the hold by an unknown thread, if there is one, as over at that instant. Returns its length. */
static uint64_t end_unknown_hold(struct lock_ledger *ledger, struct known_lock *lock, uint64_t ts_ns)
{
    uint64_t since_ns = TAKE_VALUE(lock->held_unknown_ns, 0);
    uint64_t held_ns = since_ns && ts_ns > since_ns ? ts_ns - since_ns : 0;
    known_lock_entry(ledger, lock)->held_ns += held_ns;
    return held_ns;
}

static void note_unknown_hold(struct lock_ledger *ledger, const struct known_lock *lock, uint64_t held_ns)
{
    const uint64_t notable_ns = 100 * NS_PER_MS;
    if (held_ns >= notable_ns && !ledger->sampling->is_endless)
        profile_add_note(
            ledger->profile,
            "%s was held already when we began, and for %.2f s more. It records no owner, so that holder is not known.",
            profile_string(ledger->profile, known_lock_entry(ledger, lock)->name), (double)held_ns / (double)NS_PER_S);
}

static void note_failure(struct lock_ledger *ledger, struct known_lock *lock, const struct event *event)
{
    struct profile *profile = ledger->profile;
    const char *name = profile_string(profile, known_lock_entry(ledger, lock)->name);
    const char *reason = event->change.failure == WATCH_OVER_BUDGET
                             ? "it (or its copy in a forked process) changes hands too often to be watched without "
                               "slowing the target"
                         : ARCH_WATCHES_LOCK_WRITES ? "there is no hardware watchpoint left for it"
                                                    : "perfspy cannot watch the writes to it on " ARCH_NAME;
    profile_add_note(profile,
                     "%s records no owner, and %s. From %.2f s on, its holder is known only while a thread sleeps on "
                     "it, which a spinlock's waiters never do.",
                     name, reason,
                     (double)(MAX(event->ts_ns, profile->start_ns) - profile->start_ns) / (double)NS_PER_S);
    lock->was_ordered = false;
    lock->has_lost_watch = true;
    known_lock_deselect(ledger, lock, event->ts_ns);
}

void lock_ledger_see_sleeper(struct lock_ledger *ledger, struct process_image *image, struct known_lock *lock,
                             uint64_t ts_ns)
{
    end_unknown_hold(ledger, lock, ts_ns);
    if (TAKE_VALUE(lock->has_lost_watch, false)) {
        lock->was_ordered = true;
        known_lock_reconsider(ledger, image, lock, ts_ns);
    }
}

static void see_sharing(struct lock_ledger *ledger, struct process_image *image, const struct event *event)
{
    const struct lock_sharing *sharing = &event->sharing;
    struct known_lock *lock = known_lock_at(ledger, image, sharing->address, sharing->kind, NULL);
    known_lock_share(ledger, image, lock, sharing->shared_key);
    lock->was_adopted = true;
    /* The backend may have watched it since before this process had any order. */
    known_lock_deselect(ledger, lock, 0);
    known_lock_reconsider(ledger, image, lock, event->ts_ns);
}

static void add_held_time(struct lock_ledger *ledger, struct known_lock *lock, const struct held_time *time)
{
    /* A new thread is an outsider too, until a sweep has listed it. */
    const uint64_t notable_ns = 100 * NS_PER_MS;
    struct profile_lock *entry = known_lock_entry(ledger, lock);
    entry->held_ns += time->held_ns;
    lock->outsider_ns += time->outsider ? time->held_ns : 0;
    if (!time->outsider || lock->outsider_ns < notable_ns || ledger->locks->role == LOCK_ROLE_WAITER)
        return;
    lock->outsider_ns = 0;
    profile_add_passing_note(
        ledger->profile, "%s was held by a thread that %s", profile_string(ledger->profile, entry->name),
        lock->shared
            ? "is not in the target, so those holds are not shown. Add its process with --pid or --subprocesses."
            : "the process does not have: it has exited, or was left behind by a fork.");
}

void lock_ledger_handle(struct lock_ledger *ledger, struct process_image *image, const struct event *event)
{
    if (event->type == EVENT_LOCK_SHARING) {
        see_sharing(ledger, image, event);
        return;
    }
    uint64_t address = event->type == EVENT_HOLD        ? event->hold.address
                       : event->type == EVENT_HELD_TIME ? event->held_time.address
                                                        : event->change.address;
    struct known_lock *lock = map_get_pointer(&image->locks.by_address, address);
    if (!lock || (lock_kind_is_guarded(lock->kind) && !lock->is_selected))
        return;
    if (event->type == EVENT_HELD_TIME && event->held_time.is_unclaimed) {
        guarded_locks_add_unclaimed(lock, &event->held_time);
    } else if (event->type == EVENT_HELD_TIME) {
        add_held_time(ledger, lock, &event->held_time);
    } else if (event->type == EVENT_LOCK_CHANGE) {
        lock->owner = event->tid;
        lock->follows_writes = !event->change.failure;
        note_unknown_hold(ledger, lock, end_unknown_hold(ledger, lock, event->ts_ns));
        if (event->change.failure == WATCH_BEGAN_LATE)
            lock->held_unknown_ns = event->ts_ns;
        else if (event->change.failure)
            note_failure(ledger, lock, event);
    } else {
        ledger->doubtful_count += event->hold.is_doubtful;
        long_holds_add(ledger, image, lock, event);
    }
}

static void note_lack_of_wakes(struct lock_ledger *ledger, const struct known_lock *lock, uint64_t ts_ns)
{
    const double notable_share = 0.01;
    const struct lock_options *options = ledger->locks;
    const struct profile_lock *totals = known_lock_entry(ledger, lock);
    if (!lock->is_selected || totals->is_watched || lock_kind_holder(lock->kind) == HOLDER_UNKNOWN ||
        options->role == LOCK_ROLE_WAITER || options->explains_waits || ledger->sampling->is_single_sweep ||
        (double)totals->waited_ns <= notable_share * (double)(ts_ns - MAX(ledger->profile->start_ns, ledger->cut_ns)))
        return;
    /* `locks` names them all in its table. */
    profile_add_passing_note(ledger->profile,
                             "Threads waited for %s%s records no owner. Finding its holder takes eBPF.",
                             options->lists_holds ? "" : profile_string(ledger->profile, totals->name),
                             options->lists_holds ? "a lock that" : ", which");
}

static void note_lack_of_gil(struct lock_ledger *ledger, const struct process_image *image)
{
    if (image->locks.awaits_gil && image->locks.wants_contended && !ledger->sampling->is_single_sweep)
        profile_add_passing_note(ledger->profile,
                                 "%s %s runs free-threaded, so it has no GIL. Its other locks are shown instead.",
                                 image->runtime.binary->runtime->name, image->runtime.binary->version);
}

void lock_ledger_settle(struct lock_ledger *ledger, struct process_image *image, uint64_t ts_ns)
{
    note_lack_of_gil(ledger, image);
    image->locks.settled_ns = lock_ledger_clock(ledger, ts_ns);
    MAP_EACH(entry, &image->locks.by_address) {
        struct known_lock *lock = entry->pointer;
        known_lock_settle(ledger, lock, ts_ns);
        long_holds_add_open(ledger, image, lock, ts_ns);
        if (lock->held_unknown_ns && lock->held_unknown_ns < ts_ns) {
            known_lock_entry(ledger, lock)->held_ns += ts_ns - TAKE_VALUE(lock->held_unknown_ns, ts_ns);
            profile_add_passing_note(
                ledger->profile, "%s was held already when we began. It records no owner, so that holder is not known.",
                profile_string(ledger->profile, known_lock_entry(ledger, lock)->name));
        }
        note_lack_of_wakes(ledger, lock, ts_ns);
        guarded_locks_note_unclaimed(ledger, lock);
    }
}

void lock_ledger_close_image(struct lock_ledger *ledger, struct process_image *image, uint64_t ts_ns)
{
    MAP_EACH(entry, &image->locks.by_address) {
        struct known_lock *lock = entry->pointer;
        note_lack_of_wakes(ledger, lock, ts_ns);
        guarded_locks_note_unclaimed(ledger, lock);
        known_lock_deselect(ledger, lock, ts_ns);
    }
    note_lack_of_gil(ledger, image);
    lock_ledger_end_waits(ledger, image);
    image_locks_deinit(&image->locks);
}

void lock_ledger_note_readers(struct lock_ledger *ledger)
{
    if (ledger->locks->role != LOCK_ROLE_WAITER && !ledger->locks->explains_waits)
        profile_add_note(ledger->profile, "A read-write lock records only its writer. %s",
                         ledger->releasers.is_on
                             ? "Its readers are shown only while a thread waits, as the last to let go."
                             : "Finding its readers takes eBPF.");
}

/* The id of a shared lock that no process has would not survive a renumbering. */
static void forget_unused_shared_locks(struct lock_ledger *ledger)
{
    MAP_KEEP(entry, &ledger->shared_locks, ((const struct shared_lock *)entry->pointer)->user_count, free);
}

void lock_ledger_finish(struct lock_ledger *ledger)
{
    const struct lock_options *options = ledger->locks;
    forget_unused_shared_locks(ledger);
    releaser_notes_add(ledger);
    loops_note_if_none(ledger);
    if (TAKE_VALUE(ledger->has_seen_other_wait, false) && options->role != LOCK_ROLE_ANY && !options->name_count &&
        !options->lists_holds && !ledger->sampling->is_endless && !ledger->profile->samples.count)
        profile_add_note(ledger->profile, "Threads were blocked on a condition variable or another futex that has no "
                                          "holder. `perfspy locks` shows where, and `perfspy why` on whom.");
    uint64_t count = TAKE_VALUE(ledger->doubtful_count, 0);
    if (!count)
        return;
    /* A figure for each segment would make as many notes. */
    AUTO_FREE char *times = ledger->sampling->is_endless ? must_strdup("At") : must_format("%ju", (uintmax_t)count);
    profile_add_passing_note(
        ledger->profile,
        "%s times, one thread seemed to keep a lock for long, but that could not be told from many short "
        "holds in a row, so it is not listed. The eBPF backend can tell, where there are hardware watchpoints.",
        times);
}
