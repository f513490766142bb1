#include "symbolize/runtimes/python/locks/nearest_names.h"

#include <errno.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "symbolize/locks/refusal.h"

static const char *last_step(const char *name)
{
    return strrchr(name, '.') ? strrchr(name, '.') + 1 : name;
}

struct error *python_refuse_lock_name(const char *name, const lock_list *all, bool is_cut)
{
    struct suggestions whole = {.typed = name}, ends = {.typed = last_step(name)}, any = {0};
    ARRAY_EACH(lock, all) {
        if (lock->kind == LOCK_OTHER)
            continue;
        suggestions_consider(&whole, lock->name, lock->name);
        suggestions_consider(&ends, last_step(lock->name), lock->name);
        if (text_starts_with(lock->name, "__main__."))
            suggestions_fill(&any, lock->name);
    }
    AUTO_FREE char *nearest = suggestions_finish(&whole);
    AUTO_FREE char *alike = suggestions_finish(&ends);
    AUTO_FREE char *others = suggestions_finish(&any);
    struct error *error = refusal(ENOENT, "no lock named %s was found%s", name,
                                  is_cut ? " among as many Python objects as are searched" : "");
    if (nearest || alike)
        return error_hint(error, NEAREST_NAMES_HINT "%s.", nearest ?: alike);
    if (others)
        return error_hint(error, "Locks that the process has include: %s.", others);
    return error_hint(error, "A Python lock's name starts with its module or class, as in app.db_lock, "
                             "__main__.db_lock or Pool._lock. `perfspy locks` lists those that are in use.");
}
