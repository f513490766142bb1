#include "symbolize/runtimes/python/locks/lock_names.h"

#include <errno.h>
#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"
#include "symbolize/locks/path.h"
#include "symbolize/locks/refusal.h"
#include "symbolize/locks/search.h"
#include "symbolize/runtimes/python/dicts.h"
#include "symbolize/runtimes/python/locks/census.h"
#include "symbolize/runtimes/python/locks/nearest_names.h"

#define EVERY_ITEM "[*]"

enum {
    MAX_NAME_LENGTH = 1024,
    MAX_POSITIONS = 1 << 18,
    MAX_CLASSES = 256, /* Finding the instances of each takes a pass over the census. */
    MAX_CORES = 4,     /* An Event has a Condition, which has a lock. */
};

/* An object that the name has led to so far. */
struct position {
    uint64_t object;
    bool is_frame;
    const char *rest; /* Of the name. */
    char *name;       /* What has been followed, with an index in place of each "[*]" that has one. */
};

struct python_search {
    struct python_heap heap;
    struct python_census census;
    bool has_census;
};

struct query {
    struct python_search *search;
    struct python_heap *heap; /* That of `search`. */
    bool may_search, needs_census;
    bool has_skipped_items; /* The name led into a container that is too large to read whole. */
    enum python_aspect aspect;
    const char *name;
    ARRAY(struct position) positions;
    struct map reached; /* Each object with each rest of the name, so that references in a cycle cannot multiply. */
    size_t class_count; /* Of those whose instances were asked for. */
    lock_list found;
    struct error *error; /* Why something that has the name is no lock. */
};

struct python_search *python_search_open(struct python_place place)
{
    struct python_search *search = must_zalloc(sizeof *search);
    python_heap_init(&search->heap, place);
    return search;
}

void python_search_close(struct python_search *search)
{
    python_census_deinit(&search->census);
    python_heap_deinit(&search->heap);
    free(search);
}

static const struct python_census *take_census(struct python_search *search)
{
    if (!TAKE_VALUE(search->has_census, true))
        python_census_take(&search->heap, &search->census);
    return &search->census;
}

void python_list_locks(struct python_search *search, const struct map *met, lock_list *locks)
{
    python_census_list(&search->heap, take_census(search), met, locks);
}

/* It is empty unless the query may search. */
static const struct python_census *census_of(struct query *query)
{
    static const struct python_census empty;
    query->needs_census = true;
    return query->may_search ? take_census(query->search) : &empty;
}

static void reach(struct query *query, uint64_t object, bool is_frame, const char *rest, const char *name)
{
    uint64_t key = object * MAX_NAME_LENGTH + strlen(rest);
    if (query->positions.count == MAX_POSITIONS || !map_add(&query->reached, key))
        return;
    ARRAY_PUSH(&query->positions, (struct position){object, is_frame, rest, must_strdup(name)});
}

/* What follows `start` in the text, if that is the end or another step; or NULL. */
static const char *after(const char *text, const char *start)
{
    AUTO_FREE char *printable = text_printable(start);
    const char *rest = *start && text_starts_with(text, printable) ? text + strlen(printable) : NULL;
    return rest && strchr(".[", *rest) ? rest : NULL;
}

static const char *after_key(struct python_reader *reader, const char *text, uint64_t key)
{
    uint64_t number;
    bool is_quoted = text[1] == '\'' || text[1] == '"';
    AUTO_FREE char *name = is_quoted ? python_read_name(reader, key) : NULL;
    AUTO_FREE char *step = name ? must_format("[%c%s%c]", text[1], name, text[1])
                           : !is_quoted && python_read_unsigned(reader, key, &number)
                               ? must_format("[%" PRIu64 "]", number)
                               : NULL;
    return step ? after(text, step) : NULL;
}

/* Returns whether the name goes on by this reference. */
static bool try_reference(struct query *query, const struct position *from, const struct python_reference *reference,
                          uint64_t class)
{
    bool is_item = reference->way == BY_INDEX || reference->way == BY_KEY;
    if (is_item != (*from->rest == '['))
        return false;
    AUTO_FREE char *step = python_spell_reference(query->heap, reference, class);
    const char *rest = is_item ? after(from->rest, EVERY_ITEM) : NULL;
    if (!rest) {
        AUTO_FREE char *mangled = python_spell_reference(query->heap, reference, 0);
        rest = reference->way == BY_KEY ? after_key(&query->heap->reader, from->rest, reference->label)
                                        : after(from->rest, step) ?: after(from->rest, mangled);
        if (!rest)
            return false;
        free(step);
        step = must_strndup(from->rest, (size_t)(rest - from->rest));
    }
    AUTO_FREE char *name = must_format("%s%s", from->name, step);
    reach(query, reference->target, false, rest, name);
    return true;
}

static bool try_references(struct query *query, const struct position *from, python_reference_list *references,
                           uint64_t class)
{
    bool goes_on = false;
    ARRAY_EACH(reference, references)
        goes_on |= try_reference(query, from, reference, class);
    references->count = 0;
    return goes_on;
}

static void reach_instances(struct query *query, const struct position *class)
{
    if (++query->class_count > MAX_CLASSES)
        return;
    ARRAY_EACH(node, &census_of(query)->nodes) {
        if (node->shape && node->shape->is_class_of_program && python_shape_derives_from(node->shape, class->object))
            reach(query, node->reference.target, false, class->rest, class->name);
    }
}

/* An EAGAIN is the error to keep, as it may go away. */
static void keep_error(struct query *query, struct error *error)
{
    bool is_kept = !query->error || error->code == EAGAIN;
    error_free(is_kept ? query->error : error);
    if (is_kept)
        query->error = error;
}

/* Whether a class has nothing for the step but a default, such as None, or the descriptor of a slot. */
static bool is_left_to_instances(struct query *query, size_t first_reached)
{
    return first_reached == query->positions.count ||
           python_shape_of(query->heap, query->positions.items[first_reached].object)->form == FORM_OPAQUE ||
           python_object_is(&query->heap->reader, query->positions.items[first_reached].object, "member_descriptor");
}

static void take_step(struct query *query, const struct position *from)
{
    struct python_heap *heap = query->heap;
    AUTO_FREE python_reference_list references = {0};
    if (from->is_frame) {
        python_list_frame_references(heap, from->object, &references);
        try_references(query, from, &references, 0);
        return;
    }
    const struct python_shape *shape = python_shape_of(heap, from->object);
    uint64_t class = shape->form == FORM_CLASS ? from->object : shape->type;
    size_t first_reached = query->positions.count;
    size_t max_items = *from->rest == '[' ? MAX_POSITIONS : 0;
    query->has_skipped_items |= !python_list_references(heap, from->object, max_items, &references) && max_items;
    if (!try_references(query, from, &references, class)) {
        python_list_inherited(heap, class, &references);
        try_references(query, from, &references, class);
    }
    if (shape->form == FORM_CLASS && is_left_to_instances(query, first_reached))
        reach_instances(query, from);
}

static void refuse_object(struct query *query, const struct position *at)
{
    struct python_type type = {0};
    python_read_type(&query->heap->reader, at->object, &type);
    if (python_type_is(&type, "NoneType"))
        keep_error(query, refusal(EAGAIN, "%s is None", at->name));
    else if (!strstr(query->name, EVERY_ITEM))
        keep_error(query, error_hint(refusal(EINVAL, "%s is of the type %s, which is not %s", at->name, type.name,
                                             query->aspect == ASPECT_CONDITION ? "a Condition" : "a lock of threads"),
                                     "Name a Lock, RLock, Condition, Semaphore, Event or Barrier of threading, or a "
                                     "Queue. If it has one in it, go on with .NAME or [*]."));
}

/* A wrapper stands for the lock at its core. */
static void arrive(struct query *query, const struct position *at)
{
    uint64_t object = at->object;
    for (int i = 0; i < MAX_CORES; i++) {
        struct lock lock;
        if (python_read_aspect(query->heap, object, query->aspect, &lock)) {
            lock.name = must_format("%s%s", python_aspect_prefixes[query->aspect], at->name);
            ARRAY_PUSH(&query->found, lock);
            return;
        }
        const struct python_wrapper *wrapper = python_shape_of(query->heap, object)->wrapper;
        if (!wrapper || !wrapper->core)
            break;
        object = python_read_attribute(&query->heap->reader, object, wrapper->core);
    }
    refuse_object(query, at);
}

/* Goes on from `next`, the first position that has not been left yet. */
static void follow_all(struct query *query, size_t *next)
{
    for (; *next < query->positions.count; ++*next) {
        struct position position = query->positions.items[*next];
        if (*position.rest)
            take_step(query, &position);
        else if (!position.is_frame)
            arrive(query, &position);
    }
}

static void start_at(struct query *query, const char *start, uint64_t object, bool is_frame)
{
    const char *rest = start ? after(query->name, start) : NULL;
    if (!rest || !*rest)
        return;
    AUTO_FREE char *name = must_strndup(query->name, (size_t)(rest - query->name));
    reach(query, object, is_frame, rest, name);
}

static void start_at_modules(struct query *query)
{
    struct python_reader *reader = &query->heap->reader;
    AUTO_FREE python_dict_item_list modules = {0};
    python_read_dict(reader, query->heap->modules, PYTHON_MAX_MODULES, &modules);
    ARRAY_EACH(module, &modules) {
        AUTO_FREE char *name = python_read_name(reader, module->key);
        start_at(query, name, module->value, false);
    }
}

/* A class may be local to a function, so that only its instances lead to it. */
static void start_at_classes_and_functions(struct query *query)
{
    struct python_heap *heap = query->heap;
    ARRAY_EACH(node, &census_of(query)->nodes) {
        uint64_t object = node->reference.target;
        if (!node->shape || node->shape->form == FORM_FUNCTION) {
            AUTO_FREE char *name = node->shape ? python_function_name(&heap->reader, object)
                                               : python_frame_function(&heap->reader, object);
            start_at(query, name, object, !node->shape);
            continue;
        }
        const struct python_shape *class =
            node->shape->form == FORM_CLASS ? python_shape_of_type(heap, object) : node->shape;
        if (class->is_class_of_program && text_starts_with(query->name, class->name))
            start_at(query, class->name, class->type, false);
    }
}

static void follow_name(struct query *query)
{
    size_t next = 0;
    start_at_modules(query);
    follow_all(query, &next);
    if (query->found.count || query->error)
        return;
    start_at_classes_and_functions(query);
    follow_all(query, &next);
}

static void match_glob(struct query *query, const char *pattern)
{
    CLEANUP(lock_list_deinit) lock_list all = {0};
    python_census_list(query->heap, census_of(query), NULL, &all);
    ARRAY_EACH(lock, &all) {
        if ((lock->kind == LOCK_OTHER) == (query->aspect == ASPECT_CONDITION) && name_matches(pattern, lock->name))
            ARRAY_PUSH(&query->found, TAKE_VALUE(*lock, (struct lock){0}));
    }
}

static bool is_partial(const struct query *query)
{
    return query->has_skipped_items || (query->needs_census && query->search->census.is_cut);
}

static struct error *refuse_unknown(struct query *query)
{
    CLEANUP(lock_list_deinit) lock_list all = {0};
    python_census_list(query->heap, census_of(query), NULL, &all);
    return python_refuse_lock_name(query->name, &all, is_partial(query));
}

/* Several ways may lead to one lock. */
static void deliver(struct query *query, lock_list *locks)
{
    CLEANUP(map_deinit) struct map addresses = {0};
    ARRAY_EACH(lock, &query->found) {
        if (map_add(&addresses, lock->runtime_address))
            ARRAY_PUSH(locks, TAKE_VALUE(*lock, (struct lock){0}));
    }
}

static void query_deinit(struct query *query)
{
    ARRAY_FREE(position, &query->positions, free(position->name));
    map_deinit(&query->reached);
    lock_list_deinit(&query->found);
    error_free(query->error);
}

static enum python_aspect aspect_of(const char *name)
{
    enum python_aspect aspect = ASPECT_COUNT - 1;
    while (!text_starts_with(name, python_aspect_prefixes[aspect]))
        aspect--;
    return aspect;
}

struct error *python_resolve_lock(struct python_search *search, const char *name, bool may_search, lock_list *locks,
                                  bool *may_lack_some)
{
    if (strlen(name) >= MAX_NAME_LENGTH)
        return refusal(EINVAL, "'%.80s' is not the name of a lock: it is too long", name);
    CLEANUP(query_deinit)
    struct query query = {search, &search->heap, .may_search = may_search, .aspect = aspect_of(name)};
    if (query.aspect == ASPECT_MUTEX && !search->heap.reader.layout->is_free_threaded)
        return error_hint(refusal(EINVAL, "there is no %s: only in a free-threaded Python has each object one", name),
                          "For a Lock, give its name alone.");
    query.name = name + strlen(python_aspect_prefixes[query.aspect]);
    /* The names that share a search each get its whole budget of reads. */
    size_t budget = search->heap.reader.bytes_left;
    if (name_is_glob(name))
        match_glob(&query, name);
    else
        follow_name(&query);
    bool is_spent = TAKE_VALUE(search->heap.reader.bytes_left, budget) < PYTHON_LEAST_USEFUL_BUDGET;
    if (query.needs_census && !may_search && !is_spent)
        return error_of_errno(EBUSY);
    if (is_spent || query.positions.count == MAX_POSITIONS)
        return error_hint(refusal(EINVAL, "%s leads through too many objects", name),
                          "Give a number or a key in place of [*].");
    if (query.class_count > MAX_CLASSES)
        return error_hint(refusal(EINVAL, "%s leads through too many classes: the limit is 256 for a name", name),
                          "Name one of them from its module.");
    if (!query.found.count)
        return TAKE_POINTER(query.error) ?: refuse_unknown(&query);
    if (query.found.count > MAX_LOCKS_PER_NAME)
        return error_hint(refusal(EINVAL, "%s covers too many locks: the limit is 1,024 for a name", name),
                          "Name one of them from its module, or give no name for those that are in use.");
    *may_lack_some = is_partial(&query) && (query.needs_census || strstr(name, EVERY_ITEM));
    deliver(&query, locks);
    return NULL;
}
