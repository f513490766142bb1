#include "symbolize/locks/nearest.h"

#include <errno.h>
#include <string.h>

#include "base/memory.h"
#include "symbolize/locks/protocol.h"
#include "symbolize/locks/refusal.h"

enum {
    MAX_LOCKS_PER_VARIABLE = 16
};

/* Best first: locks that are near, other variables that are, and any locks at all. */
struct candidates {
    struct suggestions locks, variables, any;
};

static void consider_lock(struct candidates *candidates, const struct variable *variable, const char *name)
{
    const char *member = strrchr(name, '.');
    suggestions_consider(&candidates->locks, name_leaf(variable->name), name);
    if (member)
        suggestions_consider(&candidates->locks, member + 1, name);
    suggestions_fill(&candidates->any, name);
}

static void consider_variable(struct candidates *candidates, const struct object *object,
                              const struct variable *variable, pid_t tid)
{
    CLEANUP(lock_list_deinit) lock_list inside = {0};
    search_object(object, &(struct search){.limit = MAX_LOCKS_PER_VARIABLE}, &inside);
    ARRAY_EACH(lock, &inside)
        consider_lock(candidates, variable, lock->name);
    struct lock guess;
    if (!object->type.catalog && !variable->is_rust_symbol &&
        lock_from_contents(tid, object->runtime_address, variable->size, &guess))
        consider_lock(candidates, variable, variable->name);
    suggestions_consider(&candidates->variables, name_leaf(variable->name), variable->name);
}

struct error *refuse_unknown_name(const image_list *images, pid_t tid, const struct path *path)
{
    const char *typed = name_leaf(path->variable);
    struct candidates candidates = {.locks.typed = typed, .variables.typed = typed};
    ARRAY_EACH(image, images) {
        if (image->is_runtime)
            continue;
        const variable_list *variables = variable_index_all(image->index);
        ARRAY_EACH(variable, variables) {
            struct object object;
            if (images_locate(images, image, variable, &object))
                consider_variable(&candidates, &object, variable, tid);
        }
    }
    AUTO_FREE char *locks = suggestions_finish(&candidates.locks);
    AUTO_FREE char *variables = suggestions_finish(&candidates.variables);
    AUTO_FREE char *any = suggestions_finish(&candidates.any);

    struct error *error = path->is_glob ? refusal(ENOENT, "no lock matches %s", path->text)
                                        : refusal(ENOENT, "no global or static variable is named %s", path->variable);
    if (locks || variables)
        return error_hint(error, NEAREST_NAMES_HINT "%s.", locks ? locks : variables);
    if (any)
        return error_hint(error, "Locks that the process has include: %s.", any);
    return error_hint(error, "If the program is stripped, give the folder of its debug file with --debug-dir DIR, or "
                             "give the lock's address.");
}
