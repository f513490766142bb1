#include "symbolize/locks/follow.h"

#include <errno.h>
#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"
#include "symbolize/locks/protocol.h"
#include "symbolize/locks/refusal.h"
#include "symbolize/remote_memory.h"

enum {
    MAX_INDIRECTIONS = 8,
    MAX_ELEMENTS = 65536,
};

/* Past a null pointer the walk goes on by types alone, so that a wrong name is refused now rather than waited for. */
struct walk {
    pid_t tid;
    const struct path *path;
    lock_list *locks;
    bool has_met_pointer;
    size_t elements_left;
    struct error *dead_end; /* Why the first object with no address has none. */
};

static struct error *follow(struct walk *walk, struct object object, size_t step_index);

/* The member that holds the address, for a pointer, a reference or one of libstdc++'s smart pointers. */
static bool find_pointer(struct type type, struct member *pointer)
{
    *pointer = (struct member){.type = type};
    return type_is_pointer(type) ||
           (type_is_named(type, "unique_ptr<") && type_find_nested_pointer(type, "_M_head_impl", pointer)) ||
           (type_is_named(type, "shared_ptr<") && type_find_nested_pointer(type, "_M_ptr", pointer)) ||
           (type_is_named(type, "atomic<") && type_find_nested_pointer(type, "_M_p", pointer));
}

static struct type pointee(struct type pointer)
{
    pointer = type_resolve(pointer);
    return type_of(pointer.catalog, &pointer.die);
}

static void note_dead_end(struct walk *walk, const struct object *object, const char *state)
{
    if (!walk->dead_end)
        walk->dead_end = error_hint(refusal(EAGAIN, "%s %s", object->name, state),
                                    "The program may not have made the lock yet: try again once it has.");
}

static uint64_t offset_address(uint64_t runtime_address, uint64_t offset)
{
    return runtime_address ? runtime_address + offset : 0;
}

static uint64_t read_pointer(struct walk *walk, const struct object *holder, const struct member *pointer)
{
    walk->has_met_pointer = true;
    uint64_t value;
    if (!holder->runtime_address ||
        !remote_read(walk->tid, holder->runtime_address + pointer->offset, &value, sizeof value))
        return 0;
    return value;
}

/* Replaces a pointer by what it points to, which keeps its name. False for anything else. */
static bool dereference(struct walk *walk, struct object *object)
{
    struct member pointer;
    if (!find_pointer(object->type, &pointer))
        return false;
    object->runtime_address = read_pointer(walk, object, &pointer);
    object->type = pointee(pointer.type);
    if (!object->runtime_address)
        note_dead_end(walk, object, "is a null pointer, or cannot be read");
    return true;
}

static bool dereference_fully(struct walk *walk, struct object *object)
{
    int count = 0;
    while (count < MAX_INDIRECTIONS && dereference(walk, object))
        count++;
    return count;
}

static struct error *refuse_non_lock(const struct object *object, struct type declared, bool is_behind_pointer)
{
    AUTO_FREE char *type = type_describe(declared);
    const char *objection = lock_type_objection(&object->type);
    if (objection)
        return refusal(EINVAL, "%s (%s) is %s", object->name, type, objection);

    struct error *error = refusal(EINVAL, "%s is not a lock: its type is %s", object->name, type);
    lock_list inside = {0};
    bool is_complete = search_object(
        object, &(struct search){.limit = MAX_SUGGESTIONS, .is_behind_pointer = is_behind_pointer}, &inside);
    struct suggestions suggestions = {0};
    ARRAY_EACH(lock, &inside)
        suggestions_fill(&suggestions, lock->name);
    lock_list_deinit(&inside);
    AUTO_FREE char *names = suggestions_finish(&suggestions);
    if (!names)
        return error_hint(error, "Name a mutex, a rwlock, a spinlock or a semaphore, or a pointer to one.");
    return error_hint(error, "Name a lock inside it: %s%s.", names,
                      is_complete ? "" : " and more; [*] stands for every element");
}

/* A struct that stores nothing but a lock is as good as one. */
static bool unwrap_lock(const struct object *object, struct lock *lock)
{
    struct member member = {.type = object->type};
    for (int depth = 0; depth < MAX_INDIRECTIONS; depth++) {
        if (lock_from_type(&member.type, object->runtime_address, lock))
            return true;
        if (!type_sole_member(member.type, &member))
            break;
    }
    return false;
}

static struct error *arrive(struct walk *walk, struct object object)
{
    struct type declared = object.type;
    bool is_behind_pointer = dereference_fully(walk, &object);
    struct lock lock;
    if (!unwrap_lock(&object, &lock))
        return refuse_non_lock(&object, declared, is_behind_pointer);
    if (!object.runtime_address)
        return NULL;
    char byte;
    if (!remote_read(walk->tid, lock.runtime_address, &byte, sizeof byte)) {
        note_dead_end(walk, &object, "is in memory that cannot be read");
        return NULL;
    }
    lock.name = text_printable(object.name);
    ARRAY_PUSH(walk->locks, lock);
    return NULL;
}

static struct error *refuse_member(const struct object *object, const char *wanted)
{
    AUTO_FREE char *type = type_describe(object->type);
    if (!type_is_struct(object->type))
        return refusal(EINVAL, "%s has no members: its type is %s", object->name, type);
    if (!type_size(object->type))
        return error_hint(
            refusal(EINVAL, "the debug data does not describe the members of %s (%s)", object->name, type),
            "Build the file that defines that type with -g, or give the lock's address.");

    struct suggestions suggestions = {.typed = wanted};
    struct member member;
    for (struct member_cursor cursor = type_members(object->type); member_next(&cursor, &member);) {
        if (!member.name)
            continue;
        suggestions_consider(&suggestions, member.name, member.name);
        suggestions_fill(&suggestions, member.name);
    }
    AUTO_FREE char *names = suggestions_finish(&suggestions);
    struct error *error = refusal(ENOENT, "%s (%s) has no member named %s", object->name, type, wanted);
    return names ? error_hint(error, "The nearest members are: %s.", names) : error;
}

static struct error *follow_member(struct walk *walk, struct object object, size_t step_index)
{
    const struct step *step = &walk->path->steps.items[step_index];
    dereference_fully(walk, &object);
    struct member member;
    if (!type_find_member(object.type, step->member, &member))
        return refuse_member(&object, step->member);
    AUTO_FREE char *name = must_format("%s%s%s", object.name, step->is_arrow ? "->" : ".", step->member);
    struct object inner = {offset_address(object.runtime_address, member.offset), member.type, name};
    return follow(walk, inner, step_index + 1);
}

struct sequence {
    struct object first;
    uint64_t count;
    bool has_count, may_grow;
};

static bool open_container(struct walk *walk, const struct object *object, struct sequence *sequence)
{
    *sequence = (struct sequence){.first = *object};
    if (fixed_array_element(object->type, &sequence->first.type, &sequence->count)) {
        sequence->has_count = sequence->count;
        return true;
    }
    struct member start, finish;
    if (!type_is_named(object->type, "vector<") || !type_find_nested_pointer(object->type, "_M_start", &start) ||
        !type_find_nested_pointer(object->type, "_M_finish", &finish))
        return false;
    uint64_t begin = read_pointer(walk, object, &start), end = read_pointer(walk, object, &finish);
    sequence->first = (struct object){begin, pointee(start.type), object->name};
    uint64_t stride = type_size(sequence->first.type);
    sequence->count = stride && begin && end > begin ? (end - begin) / stride : 0;
    sequence->has_count = sequence->may_grow = true;
    return true;
}

static bool open_sequence(struct walk *walk, struct object object, struct sequence *sequence)
{
    if (open_container(walk, &object, sequence))
        return true;
    if (!dereference(walk, &object))
        return false;
    /* C indexes a pointer to an array by whole arrays; a pointer to a class has no other meaning than the class's. */
    if (!type_is_struct(object.type) || !open_container(walk, &object, sequence))
        *sequence = (struct sequence){.first = object};
    return true;
}

static struct error *follow_element(struct walk *walk, struct object element, uint64_t index, size_t step_index)
{
    if (!walk->elements_left--)
        return error_hint(refusal(EINVAL, "%s has too many elements to go through", walk->path->text),
                          "Give a number in place of [*].");
    AUTO_FREE char *name = must_format("%s[%" PRIu64 "]", element.name, index);
    element.name = name;
    element.runtime_address = offset_address(element.runtime_address, index * type_size(element.type));
    return follow(walk, element, step_index + 1);
}

static struct error *follow_subscript(struct walk *walk, struct object object, size_t step_index)
{
    const struct step *step = &walk->path->steps.items[step_index];
    struct sequence sequence;
    if (!open_sequence(walk, object, &sequence) || !type_size(sequence.first.type)) {
        AUTO_FREE char *type = type_describe(object.type);
        return refusal(EINVAL, "%s cannot take a subscript: its type is %s", object.name, type);
    }
    if (sequence.has_count && step->index >= sequence.count) {
        if (!sequence.may_grow)
            return refusal(EINVAL, "%s has only %" PRIu64 " elements, so there is no [%" PRIu64 "]", object.name,
                           sequence.count, step->index);
        AUTO_FREE char *state = must_format("has only %" PRIu64 " elements", sequence.count);
        note_dead_end(walk, &object, state);
        sequence.first.runtime_address = 0;
        return follow_element(walk, sequence.first, step->index, step_index);
    }
    if (step->kind == STEP_INDEX)
        return follow_element(walk, sequence.first, step->index, step_index);
    if (!sequence.has_count)
        return error_hint(refusal(EINVAL, "the type of %s does not say how many elements it has", object.name),
                          "Give a number in place of [*], and one name for each lock.");
    for (uint64_t i = 0; i < sequence.count && walk->locks->count <= MAX_LOCKS_PER_NAME; i++)
        TRY(follow_element(walk, sequence.first, i, step_index));
    return NULL;
}

static struct error *follow(struct walk *walk, struct object object, size_t step_index)
{
    if (step_index == walk->path->steps.count)
        return arrive(walk, object);
    if (walk->path->steps.items[step_index].kind == STEP_MEMBER)
        return follow_member(walk, object, step_index);
    return follow_subscript(walk, object, step_index);
}

struct error *follow_path(pid_t tid, const struct object *variable, const struct path *path, lock_list *locks,
                          bool *may_move)
{
    struct walk walk = {.tid = tid, .path = path, .locks = locks, .elements_left = MAX_ELEMENTS};
    size_t count_before = locks->count;
    struct error *error = follow(&walk, *variable, 0);
    *may_move |= walk.has_met_pointer;
    if (!error && locks->count == count_before)
        return walk.dead_end;
    error_free(walk.dead_end);
    return error;
}
