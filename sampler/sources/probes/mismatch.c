#include "sampler/sources/probes/mismatch.h"

#include <string.h>

#include "base/memory.h"
#include "base/spelling.h"
#include "symbolize/names/functions.h"

enum {
    MAX_SUGGESTIONS = 3
};

struct suggestion {
    uint64_t rank; /* The best is lowest. */
    char *name;
};

typedef ARRAY(struct suggestion) suggestion_list;

static bool is_of_system(const struct module *module)
{
    const char *path = module->file->path;
    return !module->is_program && (strncmp(path, "/usr/lib", 8) == 0 || strncmp(path, "/lib", 4) == 0);
}

static const char *without_scope(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

/* Forgetting the scope is as likely as a slip of the keyboard. */
static void suggest_from(struct module *module, const char *typed, suggestion_list *suggestions)
{
    CLEANUP(found_function_list_deinit) found_function_list list = functions_find(module, "*");
    ARRAY_EACH(function, &list) {
        struct spelling spelling = {.typed = typed};
        spelling_consider(&spelling, function->name);
        if (without_scope(function->name) != function->name)
            spelling_consider(&spelling, without_scope(function->name));
        if (spelling.nearest)
            ARRAY_PUSH(suggestions,
                       (struct suggestion){2 * spelling.distance + is_of_system(module), TAKE_POINTER(function->name)});
    }
}

static char *list_best(suggestion_list *suggestions)
{
    ARRAY_SORT(suggestions, array_compare_keys);
    CLEANUP(interner_deinit) struct interner listed = {0};
    char *text = NULL;
    ARRAY_EACH(suggestion, suggestions) {
        uint32_t count = interner_count(&listed);
        if (count < MAX_SUGGESTIONS && interner_add_text(&listed, suggestion->name) == count)
            must_append(&text, "%s%s", count ? ", " : "", suggestion->name);
        free(suggestion->name);
    }
    free(suggestions->items);
    return text;
}

char *mismatch_explain(const struct module_set *modules, const char *pattern)
{
    ARRAY_EACH(module, &modules->modules) {
        if (!is_of_system(*module) && functions_find_inlined(*module, pattern))
            return must_format("%s is only ever inlined, so it has no calls to trace. Trace its caller, or mark it "
                               "noinline.",
                               without_scope(pattern));
    }
    /* Parameters and stars at the ends would only count as mistakes. */
    const char *start = pattern + strspn(pattern, "*");
    AUTO_FREE char *typed = must_strndup(start, strcspn(start + (*start != '\0'), "*(") + 1);
    suggestion_list suggestions = {0};
    ARRAY_EACH(module, &modules->modules) {
        suggest_from(*module, typed, &suggestions);
    }
    AUTO_FREE char *names = list_best(&suggestions);
    return names ? must_format("The nearest names: %s.", names) : NULL;
}
