#include "symbolize/locks/lock_finder.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "profile/analysis/holds.h"
#include "symbolize/locks/findings.h"
#include "symbolize/locks/follow.h"
#include "symbolize/locks/nearest.h"
#include "symbolize/locks/places.h"
#include "symbolize/locks/protocol.h"
#include "symbolize/locks/refusal.h"
#include "symbolize/remote_memory.h"

struct query {
    pid_t tid;
    const struct path *path;
    const image_list *images;
    struct findings findings;
    struct error *error; /* Why a variable that has the name gave no lock. */
    bool may_move, is_too_broad, uses_musl;
};

static struct error *advise_debug_data(struct error *error, const struct image *image)
{
    AUTO_FREE char *file = text_printable(image_file_name(image));
    return error_hint(
        error,
        "Build %s with -g and do not strip it, or give the folder of its debug file with --debug-dir DIR, "
        "or give the lock's address.",
        file);
}

static struct error *resolve_untyped(const struct query *query, const struct image *image,
                                     const struct variable *variable, const struct object *object, lock_list *locks)
{
    const char *name = object->name;
    if (query->path->steps.count)
        return advise_debug_data(refusal(EINVAL, "the members and elements of %s are unknown without debug data", name),
                                 image);
    if (variable->is_rust_symbol || query->uses_musl)
        return advise_debug_data(refusal(EINVAL, "what %s is cannot be told without debug data", name), image);
    if (variable->size != MUTEX_SIZE && variable->size != RWLOCK_SIZE)
        return advise_debug_data(refusal(EINVAL,
                                         "%s has no debug data, and at %" PRIu64
                                         " bytes it is neither a mutex (%d) nor a rwlock (%d)",
                                         name, variable->size, MUTEX_SIZE, RWLOCK_SIZE),
                                 image);
    struct lock lock;
    if (!lock_from_contents(query->tid, object->runtime_address, variable->size, &lock))
        return advise_debug_data(refusal(EINVAL,
                                         "%s has no debug data, and its %" PRIu64 " bytes are not those of a lock",
                                         name, variable->size),
                                 image);
    lock.name = must_strdup(name);
    ARRAY_PUSH(locks, lock);
    return NULL;
}

/* If several variables fail, an EAGAIN is the error to keep, as it may go away. A glob skips what is not a lock. */
static void keep_error(struct query *query, struct error *error)
{
    if (error && (error->code == EAGAIN || (!query->error && !query->path->is_glob))) {
        error_free(query->error);
        query->error = error;
    } else {
        error_free(error);
    }
}

static bool matches_in_scope(const char *pattern, const char *scope, const char *name)
{
    size_t length = scope ? strlen(scope) : 0;
    return length && strncmp(pattern, scope, length) == 0 && strncmp(pattern + length, "::", 2) == 0 &&
           name_matches(pattern + length + 2, name);
}

static void add_any_futex(uint64_t runtime_address, uint64_t size, const char *name, lock_list *locks)
{
    ARRAY_PUSH(locks, (struct lock){runtime_address, LOCK_OTHER, (uint32_t)MIN(size, UINT32_MAX),
                                    .name = text_printable(name)});
}

static void try_named(struct query *query, const struct image *image, const struct variable *variable,
                      const struct object *object)
{
    CLEANUP(lock_list_deinit) lock_list ends = {0};
    bool may_move = false;
    struct error *error = object->type.catalog ? follow_path(query->tid, object, query->path, &ends, &may_move)
                                               : resolve_untyped(query, image, variable, object, &ends);
    if (error && error->code == EINVAL && !query->path->steps.count && !query->path->is_glob && !may_move &&
        place_may_have_futex(variable, object, query->uses_musl)) {
        error_free(TAKE_POINTER(error));
        add_any_futex(object->runtime_address, variable->size, object->name, &ends);
    }
    query->may_move |= may_move && (!query->path->is_glob || !error || error->code == EAGAIN);
    for (size_t i = 0; !error && i < ends.count; i++)
        ARRAY_PUSH(&query->findings.locks, TAKE_VALUE(ends.items[i], (struct lock){0}));
    keep_error(query, error);
}

static void try_variable(struct query *query, const struct image *image, const struct variable *variable)
{
    const struct path *path = query->path;
    bool has_origin = matches_in_scope(path->variable, variable->source_file, variable->name) ||
                      matches_in_scope(path->variable, image_file_name(image), variable->name);
    bool is_named = has_origin || name_matches(path->variable, variable->name);
    bool may_contain = path->is_glob && name_may_match_inside(path->text, variable->name);
    struct object object;
    if ((!is_named && !may_contain) || !images_locate(query->images, image, variable, &object))
        return;
    if (has_origin && !path->is_glob)
        object.name = path->variable;

    struct search search = {.limit = MAX_LOCKS_PER_NAME, .pattern = path->text};
    if (may_contain && !search_object(&object, &search, &query->findings.locks))
        query->is_too_broad = true;
    if (is_named)
        try_named(query, image, variable, &object);
    findings_attribute(&query->findings, image, variable);
    /* A glob finds some locks both ways, and the repeats are dropped only at the end. */
    query->is_too_broad |= query->findings.locks.count > (size_t)2 * MAX_LOCKS_PER_NAME;
}

/* Whether the module's symbols suggest that it has the variable. Only the last part of the name is compared, since
 * gcc's symbol for a C function's static does not name the function. */
static bool is_promising(const struct query *query, const struct image *image)
{
    if (query->path->is_glob)
        return !image->is_runtime;
    const char *leaf = name_leaf(query->path->variable);
    const variable_list *symbols = variable_index_symbols(image->index);
    return ARRAY_ANY(symbol, symbols, strcmp(name_leaf(symbol->name), leaf) == 0);
}

static void try_image(struct query *query, const struct image *image)
{
    const variable_list *variables = variable_index_all(image->index);
    for (size_t i = 0; i < variables->count && !query->is_too_broad; i++)
        try_variable(query, image, &variables->items[i]);
}

static bool has_answer(const struct query *query)
{
    return query->findings.locks.count || query->error || query->is_too_broad;
}

/* Debug data is slow to load, so it goes from the likeliest modules to the least likely, until some have the name. */
static void try_images(struct query *query)
{
    enum {
        PROMISING,
        ORDINARY,
        RUNTIME,
        RANK_COUNT
    };
    AUTO_FREE int *ranks = must_realloc(NULL, query->images->count + 1, sizeof *ranks);
    for (size_t i = 0; i < query->images->count; i++) {
        const struct image *image = &query->images->items[i];
        ranks[i] = is_promising(query, image) ? PROMISING : image->is_runtime ? RUNTIME : ORDINARY;
    }
    for (int rank = PROMISING; rank < RANK_COUNT && !has_answer(query); rank++)
        for (size_t i = 0; i < query->images->count; i++)
            if (ranks[i] == rank)
                try_image(query, &query->images->items[i]);
}

static struct error *resolve_name(struct query *query, lock_list *locks)
{
    try_images(query);
    if (!has_answer(query))
        return refuse_unknown_name(query->images, query->tid, query->path);
    CLEANUP(lock_list_deinit) lock_list found = {0};
    findings_deliver(&query->findings, &found);
    if (!found.count && query->error)
        return query->error;
    error_free(query->error);
    if (query->is_too_broad || found.count > MAX_LOCKS_PER_NAME)
        return error_hint(refusal(EINVAL, "%s covers too many locks: the limit is 1,024 for a name", query->path->text),
                          "Narrow it, or give a number in place of [*].");
    ARRAY_EACH(lock, &found)
        ARRAY_PUSH(locks, TAKE_VALUE(*lock, (struct lock){0}));
    return NULL;
}

static struct error *resolve_in_object(const struct object *object, uint64_t runtime_address, lock_list *locks)
{
    size_t count_before = locks->count;
    search_object(object, &(struct search){.limit = 1, .runtime_address = runtime_address}, locks);
    if (locks->count > count_before)
        return NULL;
    AUTO_FREE char *type = type_describe(object->type);
    return refusal(EINVAL, "no lock starts at 0x%" PRIx64 ": it is byte %" PRIu64 " of %s, whose type is %s",
                   runtime_address, runtime_address - object->runtime_address, object->name, type);
}

/* `place` is the name that led to the address, or NULL. */
static struct error *resolve_address(const struct query *query, uint64_t runtime_address, const char *place,
                                     lock_list *locks)
{
    const struct image *image;
    const struct variable *variable = images_variable_at(query->images, runtime_address, &image);
    struct object object = {0};
    if (variable && images_locate(query->images, image, variable, &object) && object.type.catalog) {
        struct error *error = resolve_in_object(&object, runtime_address, locks);
        if (!error || (!place && !place_may_have_futex(variable, &object, query->uses_musl)))
            return error;
        error_free(error);
    }
    bool starts_symbol = variable && object.runtime_address == runtime_address;
    AUTO_FREE char *name = place           ? text_printable(place)
                           : starts_symbol ? must_strdup(variable->name)
                                           : address_as_name(runtime_address);
    if (!remote_read(query->tid, runtime_address, &(char){0}, 1))
        return error_hint(refusal(EINVAL, "the process has no readable memory at 0x%" PRIx64, runtime_address),
                          "Addresses change from one run of a program to the next.");
    uint64_t size = starts_symbol && variable->size == RWLOCK_SIZE ? RWLOCK_SIZE : MUTEX_SIZE;
    struct lock lock;
    if (!object.type.catalog && !query->uses_musl && lock_from_contents(query->tid, runtime_address, size, &lock)) {
        lock.name = TAKE_POINTER(name);
        ARRAY_PUSH(locks, lock);
    } else {
        add_any_futex(runtime_address, 1, name, locks);
    }
    return NULL;
}

struct error *lock_resolve(struct lock_finder *finder, const struct address_space *space, pid_t tid, const char *name,
                           lock_list *locks, bool *may_move)
{
    *may_move = false;
    AUTO_FREE image_list images = images_list(finder, space);
    CLEANUP(path_deinit) struct path path = {0};
    struct query query = {.tid = tid, .path = &path, .images = &images, .uses_musl = images_use_musl(&images)};
    bool is_futex = text_starts_with(name, LOCK_FUTEX_PREFIX);
    const char *place = is_futex ? name + strlen(LOCK_FUTEX_PREFIX) : name;
    if (place_is_named(place)) {
        TRY(place_resolve(&images, place, &path.runtime_address));
    } else {
        TRY(path_parse(place, &path));
        place = NULL;
    }
    if (is_futex && !path.variable) {
        add_any_futex(path.runtime_address, 1, name, locks);
        return NULL;
    }
    struct error *error =
        path.variable ? resolve_name(&query, locks) : resolve_address(&query, path.runtime_address, place, locks);
    *may_move = query.may_move;
    return error;
}

bool lock_name_has_symbol(struct lock_finder *finder, const struct address_space *space, const char *name)
{
    CLEANUP(path_deinit) struct path path = {0};
    error_free(path_parse(name, &path));
    AUTO_FREE image_list images = images_list(finder, space);
    ARRAY_EACH(image, &images) {
        if (path.variable && is_promising(&(struct query){.path = &path}, image))
            return true;
    }
    return false;
}
