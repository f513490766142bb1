#include "sampler/pipeline/locks/selection.h"

#include <errno.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"
#include "sampler/pipeline/locks/lookup.h"
#include "sampler/pipeline/loops.h"

#define RECHECK_NS (100 * NS_PER_MS)
#define STARTING_NS NS_PER_S

void lock_selection_init(struct lock_selection *selection, struct lock_ledger *ledger)
{
    *selection = (struct lock_selection){.ledger = ledger};
    const struct lock_options *options = ledger->locks;
    for (size_t i = 0; i < options->name_count; i++)
        ARRAY_PUSH(&selection->failures,
                   error_hint(error_new("the target ended before %s could be looked for", options->names[i]),
                              "Locks are found about 50 ms after a program starts."));
}

void lock_selection_deinit(struct lock_selection *selection)
{
    ARRAY_FREE(failure, &selection->failures, error_free(*failure));
}

static bool has_gil(const struct process_image *image)
{
    return global_lock_is_on(&image->runtime, process_image_live_thread(image));
}

static struct error *check_gil(struct process_image *image, const struct profile *profile)
{
    const struct runtime_binary *binary = image->runtime.binary;
    if (!image->space.interpreter.module)
        return error_hint(
            error_new("%s has no GIL: it is not a Python that perfspy can read", profile_string(profile, image->name)),
            "Name one of its locks, or give no name for all that can be found.");
    image->locks.awaits_gil = !has_gil(image);
    if (image->locks.awaits_gil)
        return error_hint(
            error_new("%s %s runs free-threaded, so it has no GIL", binary->runtime->name, binary->version),
            "Use --idle to see what its threads wait for.");
    return NULL;
}

static struct error *add_named(struct lock_selection *selection, struct process_image *image, const char *name,
                               struct lock_order *order)
{
    struct lock_ledger *ledger = selection->ledger;
    if (strcasecmp(name, GIL_NAME) == 0) {
        TRY(check_gil(image, ledger->profile));
        order->wants_gil = true;
        return NULL;
    }
    if (loops_are_called(image, name)) {
        TRY(loops_check(ledger));
        order->wants_loops = ledger->has_named_loop = true;
        return NULL;
    }
    if (lock_name_needs_waiter(name)) {
        image->locks.awaits_waiters = true;
        return NULL;
    }
    size_t first = order->locks.count, kept = first;
    struct error *error = lock_lookup(ledger, image, name, &order->locks);
    /* A launched command may have yet to map it. */
    if (error && text_starts_with(name, "0x")) {
        ARRAY_PUSH(&image->locks.named_ranges,
                   (struct lock){strtoull(name, NULL, 16), LOCK_OTHER, .word_size = 1, .name = text_printable(name)});
        image->locks.has_unread_address = true;
    }
    bool needs_writes = ledger->locks->role != LOCK_ROLE_WAITER;
    for (size_t i = first; i < order->locks.count; i++) {
        struct lock *lock = &order->locks.items[i];
        if (lock->kind == LOCK_OTHER) {
            ARRAY_PUSH(&image->locks.named_ranges, *lock);
            continue;
        }
        if (lock_traits(lock->kind)->has_readers)
            lock_ledger_note_readers(ledger);
        if (lock_kind_holder(lock->kind) != HOLDER_WRITES || selection->can_watch_writes || !needs_writes) {
            order->locks.items[kept++] = *lock;
            continue;
        }
        if (!error)
            error = error_hint(error_new("%s records no owner, so finding its holder takes eBPF", lock->name),
                               "With ptrace, --lock-waiting shows who waits for it.");
        free(lock->name);
    }
    order->locks.count = kept;
    return loops_explain_absence(ledger, image, name, error);
}

static void add_default(struct lock_selection *selection, struct process_image *image, struct lock_order *order)
{
    struct lock_ledger *ledger = selection->ledger;
    bool wants_all = ledger->sampling->is_single_sweep || ledger->locks->explains_waits;
    struct error *no_gil = check_gil(image, ledger->profile);
    order->wants_gil = !no_gil;
    order->wants_contended = no_gil || wants_all;
    order->wants_objects = object_locks_of(&image->runtime) != NULL;
    error_free(no_gil);
    /* In a profile of holders, most of a loop's samples would be the GIL's too, and count twice. */
    order->wants_loops =
        ledger->locks->lists_holds || (ledger->locks->times_holds && ledger->locks->role == LOCK_ROLE_ANY);
    if (order->wants_contended)
        lock_list_globals(ledger->finder, &image->space, process_image_live_thread(image), &order->locks);
}

/* The backend has nothing to read in a lock that is known only by its waits. */
static void post_order(struct lock_selection *selection, struct process_image *image, struct lock_order *order)
{
    struct image_locks *locks = &image->locks;
    locks->may_have_releasers =
        order->wants_contended || order->wants_objects || locks->awaits_waiters || locks->named_ranges.count;
    ARRAY_EACH(lock, &order->locks) {
        locks->may_have_releasers |= lock->is_unsure || lock_traits(lock->kind)->has_readers ||
                                     lock_kind_holder(lock->kind) != HOLDER_OWNER_FIELD;
        free(TAKE_POINTER(lock->name));
    }
    ARRAY_KEEP(lock, &order->locks, lock_kind_holder(lock->kind) != HOLDER_RELEASER);
    /* By the time that a waiter shows a name to mean such an object, the backend has begun to watch it. */
    order->wants_objects |= locks->awaits_waiters || locks->named_ranges.count;
    lock_mailbox_post(selection->mailbox, order);
    /* The order has replaced those that waiters led to. */
    MAP_EACH(entry, &locks->by_address) {
        const struct known_lock *lock = entry->pointer;
        if (lock->was_claimed && lock_kind_holder(lock->kind) == HOLDER_OWNER_FIELD)
            ARRAY_PUSH(&locks->recognised, (struct lock){.runtime_address = entry->key, .kind = lock->kind});
    }
}

void lock_selection_update(struct lock_selection *selection, struct process_image *image)
{
    const struct lock_options *options = selection->ledger->locks;
    struct image_locks *locks = &image->locks;
    if (locks->recognised.count)
        lock_mailbox_post(selection->mailbox,
                          &(struct lock_order){.pid = image->pid,
                                               .program_ns = image->program_ns,
                                               .locks = TAKE_VALUE(locks->recognised, (lock_list){0}),
                                               .is_addition = true});
    bool is_due = locks->has_new_code || (locks->lookups.due_ns && host_now_ns(image->host) > locks->lookups.due_ns);
    if (!is_due && (locks->may_move || locks->awaits_gil) &&
        host_now_ns(image->host) > locks->selected_ns + RECHECK_NS) {
        is_due = locks->may_move || has_gil(image);
        locks->selected_ns = host_now_ns(image->host);
    }
    if (!options->is_wanted || !is_due)
        return;
    locks->may_move = locks->awaits_gil = false;
    locks->lookups.is_starting = selection->is_launched && host_now_ns(image->host) < image->program_ns + STARTING_NS;
    locks->sees_releasers = selection->ledger->releasers.is_on;
    lock_list_deinit(&locks->named_ranges);

    struct lock_order order = {.pid = image->pid, .program_ns = image->program_ns};
    if (!options->name_count)
        add_default(selection, image, &order);
    for (size_t i = 0; i < options->name_count; i++) {
        struct error *error = add_named(selection, image, options->names[i], &order),
                     **failure = &selection->failures.items[i];
        /* Among several processes, one in which the name means something has more to say than those that lack it. */
        bool is_news =
            *failure && (!error || error->code != ENOENT || (*failure)->code == 0 || (*failure)->code == ENOENT);
        error_free(is_news ? *failure : error);
        if (is_news)
            *failure = error;
    }
    locks->has_new_code = false;
    lock_lookups_end_round(image);
    lock_ledger_select(selection->ledger, image, &order);
    post_order(selection, image, &order);
    locks->selected_ns = host_now_ns(image->host);
}

struct error *lock_selection_check(struct lock_selection *selection, bool is_final)
{
    const struct lock_ledger *ledger = selection->ledger;
    for (size_t i = 0; is_final && i < ledger->locks->name_count; i++)
        if (lock_name_needs_waiter(ledger->locks->names[i]) && !map_get(&ledger->met_names, i + 1))
            profile_add_note(ledger->profile,
                             "No thread was seen waiting for %s, and only a waiter can lead to such a lock. "
                             "`perfspy locks` with no name lists those that threads wait for.",
                             ledger->locks->names[i]);
    ARRAY_EACH(failure, &selection->failures) {
        if (*failure && (is_final || (*failure)->code != EAGAIN))
            return TAKE_POINTER(*failure);
    }
    return NULL;
}
