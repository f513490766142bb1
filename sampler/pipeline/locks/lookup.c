#include "sampler/pipeline/locks/lookup.h"

#include <errno.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "sampler/lock_namer.h"
#include "sampler/pipeline/locks/ledger.h"
#include "symbolize/locks/path.h"
#include "symbolize/locks/refusal.h"

#define MIN_INTERVAL_NS (100 * NS_PER_MS)
#define STARTING_INTERVAL_NS (10 * NS_PER_MS)

struct answer {
    lock_list locks;
    struct error *error;
};

/* What the slow ways last made of one name. */
struct lookup {
    const char *name;
    struct answer native, object;
    bool is_native; /* A native variable has the name, so there is no need to search the heap. */
};

static void answer_deinit(struct answer *answer)
{
    lock_list_deinit(&answer->locks);
    error_free(TAKE_POINTER(answer->error));
}

void lock_lookups_deinit(struct lock_lookups *lookups)
{
    ARRAY_EACH(lookup, &lookups->names) {
        answer_deinit(&lookup->native);
        answer_deinit(&lookup->object);
    }
    free(lookups->names.items);
}

static struct lookup *lookup_of(struct lock_lookups *lookups, const char *name)
{
    ARRAY_EACH(lookup, &lookups->names) {
        if (lookup->name == name)
            return lookup;
    }
    ARRAY_PUSH(&lookups->names, (struct lookup){.name = name});
    return &lookups->names.items[lookups->names.count - 1];
}

static struct error *resolve_native(struct lock_ledger *ledger, struct process_image *image, const char *name,
                                    lock_list *locks)
{
    bool may_move = false;
    struct error *error =
        lock_resolve(ledger->finder, &image->space, process_image_live_thread(image), name, locks, &may_move);
    image->locks.may_move |= may_move;
    return error;
}

/* A name that native code lacks can turn up only in new code. */
static void ask_native(struct lock_ledger *ledger, struct process_image *image, struct lookup *lookup)
{
    struct answer *answer = &lookup->native;
    if (answer->error && answer->error->code == ENOENT && !image->locks.has_new_code)
        return;
    answer_deinit(answer);
    answer->error = resolve_native(ledger, image, lookup->name, &answer->locks);
    lookup->is_native = !name_is_glob(lookup->name) && (!answer->error || answer->error->code == EAGAIN);
}

/* The number in "Pool._lock#2" depends on the order in which locks are met, so such a name stands for all of them. */
static void ask_runtime(struct lock_ledger *ledger, struct process_image *image, const char *name, bool may_search,
                        struct answer *answer)
{
    const struct lock_namer *namer = lock_namer_of(&image->runtime);
    struct lock_lookups *lookups = &image->locks.lookups;
    uint64_t started_ns = image->host->clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    AUTO_FREE char *plain = lock_name_without_number(name);
    lookups->heap = lookups->heap ?: namer->open_heap(&image->runtime, process_image_live_thread(image));
    answer_deinit(answer);
    bool may_lack_some = false;
    answer->error = namer->resolve(lookups->heap, plain, may_search, &answer->locks, &may_lack_some);
    if (may_lack_some)
        profile_add_note(ledger->profile,
                         "The heap is too large to search whole, so %s may stand for more locks than were found. A "
                         "path from a module, such as app.pool[*].lock, reaches further.",
                         plain);
    object_names_number(&image->locks.object_names, &answer->locks);
    *(may_search ? &lookups->searches_cpu_ns : &lookups->paths_cpu_ns) +=
        image->host->clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - started_ns;
}

void lock_lookups_end_round(struct process_image *image)
{
    struct lock_lookups *lookups = &image->locks.lookups;
    if (lookups->heap)
        lock_namer_of(&image->runtime)->close_heap(TAKE_POINTER(lookups->heap));
    pacer_charge(&lookups->paths, image->host, TAKE_VALUE(lookups->paths_cpu_ns, 0));
    if (lookups->searches_cpu_ns)
        pacer_charge(&lookups->searches, image->host, TAKE_VALUE(lookups->searches_cpu_ns, 0));
    bool follows_paths = TAKE_VALUE(lookups->follows_paths, false);
    uint64_t next_ns = MAX(lookups->paths.next_ns, follows_paths ? 0 : lookups->searches.next_ns);
    uint64_t interval_ns = lookups->is_starting ? STARTING_INTERVAL_NS : MIN_INTERVAL_NS;
    bool goes_on = TAKE_VALUE(lookups->repeats_searches, false) || follows_paths;
    lookups->due_ns = goes_on ? MAX(host_now_ns(image->host) + interval_ns, next_ns) : 0;
}

/* Appends copies of its locks, and returns a copy of its error. */
static struct error *give(const struct answer *answer, lock_list *locks)
{
    ARRAY_EACH(lock, &answer->locks) {
        ARRAY_PUSH(locks, *lock);
        locks->items[locks->count - 1].name = must_strdup(lock->name);
    }
    if (!answer->error)
        return NULL;
    struct error *error = refusal(answer->error->code, "%s", answer->error->message);
    return answer->error->hint ? error_hint(error, "%s", answer->error->hint) : error;
}

static bool has_come_near(const struct error *error)
{
    return error->code != ENOENT || (error->hint && text_starts_with(error->hint, NEAREST_NAMES_HINT));
}

static struct error *give_better(const struct lookup *lookup, lock_list *locks)
{
    const struct error *native = lookup->native.error, *object = lookup->object.error;
    if (!native && !object)
        return give(&lookup->native, locks) ?: give(&lookup->object, locks);
    /* A name with a key, a number or a prefix is malformed only as a native one. */
    bool is_native =
        !native || (object && !has_come_near(object) && has_come_near(native) && !strpbrk(lookup->name, "'\"# "));
    return give(is_native ? &lookup->native : &lookup->object, locks);
}

static void search_if_due(struct lock_ledger *ledger, struct process_image *image, struct lookup *lookup)
{
    bool is_first = !lookup->object.error && !lookup->object.locks.count;
    if (is_first || pacer_is_due(&image->locks.lookups.searches, image->host))
        ask_runtime(ledger, image, lookup->name, true, &lookup->object);
}

/* From the quickest way to the slowest: a path from a module, a search of the heap, and native debug data. */
static struct error *look_up_path(struct lock_ledger *ledger, struct process_image *image, struct lookup *lookup,
                                  lock_list *locks)
{
    struct lock_lookups *lookups = &image->locks.lookups;
    CLEANUP(answer_deinit) struct answer path = {0};
    ask_runtime(ledger, image, lookup->name, false, &path);
    if (!path.error || path.error->code != EBUSY) {
        lookups->follows_paths = true;
        return give(&path, locks);
    }
    search_if_due(ledger, image, lookup);
    /* A path that leads nowhere now may do so once more of the program has run. */
    *(lookup->object.error ? &lookups->follows_paths : &lookups->repeats_searches) = true;
    /* Loading debug data on the off chance would make us miss a new program's first holds. */
    if (!lookup->object.error ||
        (lookups->is_starting && !lock_name_has_symbol(ledger->finder, &image->space, lookup->name)))
        return give(&lookup->object, locks);
    ask_native(ledger, image, lookup);
    return lookup->is_native ? give(&lookup->native, locks) : give_better(lookup, locks);
}

struct error *lock_lookup(struct lock_ledger *ledger, struct process_image *image, const char *name, lock_list *locks)
{
    if (!lock_namer_of(&image->runtime) || lock_name_is_only_native(name))
        return resolve_native(ledger, image, name, locks);
    struct lookup *lookup = lookup_of(&image->locks.lookups, name);
    if (!lookup->is_native && strchr(name, '.') && !name_is_glob(name))
        return look_up_path(ledger, image, lookup, locks);
    ask_native(ledger, image, lookup);
    if (lookup->is_native)
        return give(&lookup->native, locks);
    /* A glob covers both kinds of lock. For a bare word, the search can only suggest names. */
    search_if_due(ledger, image, lookup);
    image->locks.lookups.repeats_searches |= name_is_glob(name);
    return give_better(lookup, locks);
}
