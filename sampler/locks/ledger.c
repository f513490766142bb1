#include "sampler/locks/ledger.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "sampler/locks/long_holds.h"

void lock_ledger_init(struct lock_ledger *ledger, const struct recorder_options *options, struct profile *profile)
{
    *ledger = (struct lock_ledger){.options = options, .profile = profile, .finder = lock_finder_new()};
    profile->lock_role = options->locks.role;
}

void lock_ledger_deinit(struct lock_ledger *ledger)
{
    lock_finder_free(ledger->finder);
}

static struct profile_lock *entry_of(const struct lock_ledger *ledger, const struct known_lock *lock)
{
    return &ledger->profile->locks.items[lock->id];
}

static struct known_lock *add_lock(struct lock_ledger *ledger, struct process_image *image, const struct lock *found)
{
    struct profile *profile = ledger->profile;
    uint32_t name = profile_add_string(profile, found->name);
    if (!map_get(&image->locks.ids_by_name, name)) {
        map_put(&image->locks.ids_by_name, name, profile->locks.count);
        ARRAY_PUSH(&profile->locks,
                   (struct profile_lock){.name = name, .pid = image->pid, .is_unsure = found->is_unsure});
    }
    struct known_lock *lock = map_get_pointer(&image->locks.by_address, found->runtime_address);
    if (!lock) {
        lock = must_zalloc(sizeof *lock);
        map_put_pointer(&image->locks.by_address, found->runtime_address, lock);
    }
    lock->id = (uint32_t)map_get(&image->locks.ids_by_name, name);
    lock->kind = found->kind;
    lock->is_in_use = true;
    return lock;
}

static void set_selected(struct lock_ledger *ledger, struct known_lock *lock, bool is_selected, uint64_t ts_ns)
{
    const struct profile *profile = ledger->profile;
    ts_ns -= MIN(ts_ns, ledger->suspended_ns);
    if (is_selected && !lock->is_selected)
        lock->watched_since_ns = ts_ns;
    uint64_t since_ns = MAX(lock->watched_since_ns, profile->start_ns);
    if (!is_selected && lock->is_selected && ts_ns > since_ns)
        entry_of(ledger, lock)->watched_ns += ts_ns - since_ns;
    lock->is_selected = is_selected;
    entry_of(ledger, lock)->is_watched |= is_selected;
}

static bool is_wanted(const struct image_locks *locks, const struct known_lock *lock)
{
    if (lock->kind == LOCK_GIL)
        return locks->wants_gil;
    return lock->was_ordered || (locks->wants_contended && lock->kind != LOCK_OWNERLESS);
}

/* Names a lock that has been found by its address, if it is new. */
static struct known_lock *meet_lock(struct lock_ledger *ledger, struct process_image *image, uint64_t address,
                                    enum lock_kind kind, uint64_t ts_ns)
{
    struct known_lock *lock = map_get_pointer(&image->locks.by_address, address);
    if (lock) {
        lock->is_in_use = true;
        return lock;
    }
    AUTO_FREE char *name =
        kind == LOCK_GIL ? must_strdup(GIL_NAME) : lock_name_at(ledger->finder, &image->space, address);
    lock = add_lock(ledger, image, &(struct lock){.runtime_address = address, .kind = kind, .name = name});
    set_selected(ledger, lock, is_wanted(&image->locks, lock), kind == LOCK_GIL ? image->program_ns : ts_ns);
    return lock;
}

void lock_ledger_select(struct lock_ledger *ledger, struct process_image *image, const struct lock_order *order)
{
    struct image_locks *locks = &image->locks;
    locks->wants_gil = order->wants_gil;
    locks->wants_contended = order->wants_contended;
    locks->ownerless.count = 0;
    MAP_EACH(entry, &locks->by_address) {
        ((struct known_lock *)entry->pointer)->was_ordered = false;
    }
    ARRAY_EACH(found, &order->locks) {
        struct known_lock *lock = add_lock(ledger, image, found);
        if (lock->kind == LOCK_OWNERLESS && !lock->was_ordered)
            ARRAY_PUSH(&locks->ownerless, lock);
        lock->was_ordered = true;
    }
    MAP_EACH(entry, &locks->by_address) {
        set_selected(ledger, entry->pointer, is_wanted(locks, entry->pointer), clock_now_ns());
    }
}

void lock_ledger_read_holds(struct lock_ledger *ledger, struct process_image *image, struct event *event,
                            struct known_thread *thread)
{
    struct capture *capture = &event->capture;
    if (capture->python.gil && image->locks.wants_gil) {
        meet_lock(ledger, image, capture->python.gil, LOCK_GIL, event->ts_ns);
        if (capture->python.holds_gil)
            ARRAY_PUSH(&capture->held, (struct held_lock){.address = capture->python.gil});
    }
    thread->holds.count = 0;
    ARRAY_EACH(held, &capture->held) {
        struct known_lock *lock = meet_lock(ledger, image, held->address, LOCK_MUTEX, event->ts_ns);
        held->id = lock->id;
        if (lock->is_selected)
            ARRAY_PUSH(&thread->holds, lock);
    }
}

/* A lock with no owner word looks like any other futex. Only the function that waits tells what it is. */
static bool waits_in_lock_function(const struct profile *profile, uint32_t stack)
{
    const int max_depth = 6;
    for (int depth = 0; depth < max_depth && stack != STACK_EMPTY; stack = profile->stacks.items[stack].caller) {
        const struct frame *frame = profile_frame(profile, profile->stacks.items[stack].frame);
        const char *name = profile_string(profile, frame->name);
        if (strstr(name, "lll_lock_wait") || (strstr(name, "Mutex") && strstr(name, "lock_contended")))
            return true;
        depth += frame->kind != FRAME_KERNEL;
    }
    return false;
}

void lock_ledger_read_wait(struct lock_ledger *ledger, struct process_image *image, const struct event *event,
                           struct known_thread *thread)
{
    const struct lock_wait *wait = &event->capture.wait;
    thread->waits_for = NULL;
    /* A thread that has just got the GIL may still sleep on one of the mutexes inside it. */
    if (wait->is_lock && wait->kind == LOCK_GIL && event->capture.python.holds_gil)
        return;
    if (!wait->address || event->capture.state == THREAD_RUNNING ||
        (!wait->is_lock && !waits_in_lock_function(ledger->profile, thread->last.stack)))
        return;
    struct known_lock *lock =
        meet_lock(ledger, image, wait->address, wait->is_lock ? wait->kind : LOCK_OWNERLESS, event->ts_ns);
    /* A mutex that is just changing hands has no owner either. */
    if (wait->is_lock && lock->kind != wait->kind) {
        lock->kind = wait->kind;
        set_selected(ledger, lock, is_wanted(&image->locks, lock), event->ts_ns);
    }
    if (lock->kind == LOCK_RWLOCK && lock->is_selected && !wait->inner_owner && event->capture.state == THREAD_SLEEPING)
        lock_ledger_note_readers(ledger);
    thread->waits_for = lock;
}

bool lock_ledger_needs_wait_stack(const struct lock_ledger *ledger, const struct process_image *image,
                                  const struct capture *capture)
{
    (void)ledger;
    return capture->wait.address && !capture->wait.is_lock && image->locks.wants_contended;
}

bool lock_ledger_count_wait(struct lock_ledger *ledger, struct process_image *image, pid_t tid,
                            const struct known_thread *thread, struct sample *sample)
{
    (void)tid;
    const struct known_lock *awaited = thread->waits_for;
    sample->waits_for = awaited->id & 0xffffff;
    entry_of(ledger, awaited)->waited_ns += (uint64_t)sample->weight * NS_PER_S / ledger->options->rate_hz;
    return ledger->options->locks.role == LOCK_ROLE_WAITER &&
           (awaited->is_selected || (image->locks.wants_contended && awaited->kind != LOCK_GIL));
}

static void end_unknown_hold(struct lock_ledger *ledger, struct known_lock *lock, uint64_t ts_ns)
{
    const uint64_t notable_ns = 100 * NS_PER_MS;
    uint64_t since_ns = TAKE_VALUE(lock->held_unknown_ns, 0),
             held_ns = since_ns && ts_ns > since_ns ? ts_ns - since_ns : 0;
    entry_of(ledger, lock)->held_ns += held_ns;
    if (held_ns >= notable_ns && !ledger->options->is_endless)
        profile_add_note(
            ledger->profile,
            "%s was held already when we began, and for %.2f s more. It records no owner, so that holder is not known.",
            profile_string(ledger->profile, entry_of(ledger, lock)->name), (double)held_ns / (double)NS_PER_S);
}

static void note_failure(struct lock_ledger *ledger, struct known_lock *lock, const struct event *event)
{
    struct profile *profile = ledger->profile;
    const char *name = profile_string(profile, entry_of(ledger, lock)->name);
    if (event->change.failure == WATCH_OVER_BUDGET)
        profile_add_note(profile,
                         "%s records no owner, and it (or its copy in a forked process) changes hands too often to be "
                         "watched without slowing the target. "
                         "Its holder is not known from %.2f s on. --lock-waiting shows who waits for it.",
                         name, (double)(MAX(event->ts_ns, profile->start_ns) - profile->start_ns) / (double)NS_PER_S);
    else
        profile_add_note(
            profile,
            "%s records no owner, and there is no hardware watchpoint left for it, so its holder is not known.", name);
    lock->was_ordered = false;
    set_selected(ledger, lock, false, event->ts_ns);
}

void lock_ledger_handle(struct lock_ledger *ledger, struct process_image *image, const struct event *event)
{
    uint64_t address = event->type == EVENT_HOLD        ? event->hold.address
                       : event->type == EVENT_HELD_TIME ? event->held_time.address
                                                        : event->change.address;
    struct known_lock *lock = map_get_pointer(&image->locks.by_address, address);
    if (!lock)
        return;
    if (event->type == EVENT_HELD_TIME) {
        entry_of(ledger, lock)->held_ns += event->held_time.held_ns;
    } else if (event->type == EVENT_LOCK_CHANGE) {
        lock->owner = event->tid;
        end_unknown_hold(ledger, lock, event->ts_ns);
        if (event->change.failure == WATCH_BEGAN_LATE)
            lock->held_unknown_ns = event->ts_ns;
        else if (event->change.failure)
            note_failure(ledger, lock, event);
    } else if (event->hold.is_doubtful) {
        ledger->doubtful_count++;
    } else {
        long_holds_add(ledger->profile, ledger->options, image, lock, event);
    }
}

static void note_unknown_holder(struct lock_ledger *ledger, const struct image_locks *locks,
                                const struct known_lock *lock, uint64_t ts_ns)
{
    const double notable_share = 0.01;
    const struct profile_lock *totals = entry_of(ledger, lock);
    if (locks->wants_contended && !totals->is_watched && ledger->options->locks.role != LOCK_ROLE_WAITER &&
        !ledger->options->is_single_sweep &&
        (double)totals->waited_ns > notable_share * (double)(ts_ns - MAX(ledger->profile->start_ns, ledger->cut_ns)))
        profile_add_passing_note(ledger->profile,
                                 "Threads waited for %s, which records no owner, so its holder is not shown.",
                                 profile_string(ledger->profile, totals->name));
}

void lock_ledger_settle(struct lock_ledger *ledger, struct process_image *image, uint64_t ts_ns)
{
    MAP_EACH(entry, &image->locks.by_address) {
        struct known_lock *lock = entry->pointer;
        if (lock->is_selected) {
            uint64_t since_ns = lock->watched_since_ns;
            set_selected(ledger, lock, false, ts_ns);
            set_selected(ledger, lock, true, ts_ns);
            lock->watched_since_ns = MAX(lock->watched_since_ns, since_ns);
        }
        if (lock->held_unknown_ns && lock->held_unknown_ns < ts_ns) {
            entry_of(ledger, lock)->held_ns += ts_ns - TAKE_VALUE(lock->held_unknown_ns, ts_ns);
            profile_add_passing_note(
                ledger->profile, "%s was held already when we began. It records no owner, so that holder is not known.",
                profile_string(ledger->profile, entry_of(ledger, lock)->name));
        }
        note_unknown_holder(ledger, &image->locks, lock, ts_ns);
    }
}

void lock_ledger_close_image(struct lock_ledger *ledger, struct process_image *image, uint64_t ts_ns)
{
    struct image_locks *locks = &image->locks;
    MAP_EACH(entry, &locks->by_address) {
        struct known_lock *lock = entry->pointer;
        set_selected(ledger, lock, false, ts_ns);
        note_unknown_holder(ledger, locks, lock, ts_ns);
        free(lock->sightings.items);
        free(lock);
    }
    map_deinit(&locks->by_address);
    map_deinit(&locks->ids_by_name);
    free(locks->ownerless.items);
}

void lock_ledger_note_readers(struct lock_ledger *ledger)
{
    if (ledger->options->locks.role != LOCK_ROLE_WAITER)
        profile_add_note(ledger->profile, "A read-write lock records only its writer, so its readers are not shown.");
}

void lock_ledger_finish(struct lock_ledger *ledger)
{
    uint64_t count = TAKE_VALUE(ledger->doubtful_count, 0);
    if (!count)
        return;
    /* A figure for each segment would make as many notes. */
    AUTO_FREE char *times = ledger->options->is_endless ? must_strdup("At") : must_format("%ju", (uintmax_t)count);
    profile_add_passing_note(
        ledger->profile,
        "%s times, one thread seemed to keep a lock for long, but that could not be told from many short "
        "holds in a row, so it is not listed. The eBPF backend can tell, where there are hardware watchpoints.",
        times);
}
