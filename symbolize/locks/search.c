#include "symbolize/locks/search.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"
#include "symbolize/locks/path.h"
#include "symbolize/locks/protocol.h"

enum {
    MAX_DEPTH = 32,
    MAX_VISITS = 200 * 1000,
};

enum verdict {
    UNKNOWN,
    HAS_LOCKS,
    HAS_NONE,
};

struct progress {
    const struct search *search;
    lock_list *locks;
    size_t room, visits_left;
    bool has_stopped;
};

bool fixed_array_element(struct type type, struct type *element, uint64_t *count)
{
    struct member storage;
    if (type_is_named(type, "array<") && type_sole_member(type, &storage))
        type = storage.type;
    return type_element(type, element, count);
}

/* Remembered for each type, which spares us the elements of large arrays and ends cycles in broken DWARF. */
static bool has_locks(struct type type, int depth)
{
    if (!type.catalog || depth == MAX_DEPTH)
        return false;
    struct map *verdicts = &type.catalog->has_locks;
    uint64_t key = (uintptr_t)type.die.addr, count;
    struct type element;
    if (type.dimension)
        return type_element(type, &element, &count) && has_locks(element, depth + 1);
    if (map_get(verdicts, key) != UNKNOWN)
        return map_get(verdicts, key) == HAS_LOCKS;

    map_put(verdicts, key, HAS_NONE);
    struct lock lock;
    struct member member;
    bool found =
        lock_from_type(&type, 0, &lock) || (type_element(type, &element, &count) && has_locks(element, depth + 1));
    for (struct member_cursor cursor = type_members(type); !found && member_next(&cursor, &member);)
        found = has_locks(member.type, depth + 1);
    map_put(verdicts, key, found ? HAS_LOCKS : HAS_NONE);
    return found;
}

static void offer(struct progress *progress, const struct object *object, struct lock lock)
{
    const struct search *search = progress->search;
    if (search->needs_owner && lock_kind_holder(lock.kind) != HOLDER_OWNER_FIELD)
        return;
    if (search->pattern && !name_matches(search->pattern, object->name))
        return;
    if (search->runtime_address && search->runtime_address != lock.runtime_address &&
        search->runtime_address != object->runtime_address)
        return;
    progress->has_stopped = !progress->room;
    if (progress->has_stopped)
        return;
    progress->room--;
    lock.name = text_printable(object->name);
    ARRAY_PUSH(progress->locks, lock);
}

static void visit(struct progress *progress, const struct object *object, const char *separator, int depth);

static void visit_elements(struct progress *progress, const struct object *array, struct type element, uint64_t count,
                           int depth)
{
    uint64_t stride = type_size(element), first = 0;
    if (stride && progress->search->runtime_address) {
        first = (progress->search->runtime_address - array->runtime_address) / stride;
        count = first < count ? first + 1 : 0;
    }
    for (uint64_t i = first; stride && i < count && !progress->has_stopped; i++) {
        AUTO_FREE char *name = must_format("%s[%" PRIu64 "]", array->name, i);
        visit(progress, &(struct object){array->runtime_address + i * stride, element, name}, ".", depth + 1);
    }
}

static void visit(struct progress *progress, const struct object *object, const char *separator, int depth)
{
    progress->has_stopped = !progress->visits_left--;
    if (progress->has_stopped || depth == MAX_DEPTH || !has_locks(object->type, 0))
        return;
    struct lock lock;
    if (lock_from_type(&object->type, object->runtime_address, &lock)) {
        offer(progress, object, lock);
        return;
    }
    struct type element;
    uint64_t count;
    if (fixed_array_element(object->type, &element, &count)) {
        visit_elements(progress, object, element, count, depth);
        return;
    }
    struct member member;
    for (struct member_cursor cursor = type_members(object->type);
         !progress->has_stopped && member_next(&cursor, &member);) {
        AUTO_FREE char *name = member.name ? must_format("%s%s%.256s", object->name, separator, member.name) : NULL;
        struct object inner = {object->runtime_address + member.offset, member.type, name ? name : object->name};
        visit(progress, &inner, name ? "." : separator, depth + 1);
    }
}

bool search_object(const struct object *object, const struct search *search, lock_list *locks)
{
    struct progress progress = {.search = search, .locks = locks, .room = search->limit, .visits_left = MAX_VISITS};
    visit(&progress, object, search->is_behind_pointer ? "->" : ".", 0);
    return !progress.has_stopped;
}
