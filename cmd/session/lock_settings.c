#include "cmd/session/lock_settings.h"

#define SETTINGS struct lock_settings
const struct option_spec lock_role_options[] = {
    {"lock-held", 0, "only the thread that holds this lock; repeatable", LOCK_NAME_VALUE(held)},
    {"gil", 'g', "only the thread that holds the GIL: --lock-held gil", GIL_FLAG(held)},
    {"lock-waiting", 0, "only the threads that wait for this lock; repeatable", LOCK_NAME_VALUE(waiting)},
    {0},
};

struct error *lock_settings_check(const struct lock_settings *locks, const struct mode_traits *mode)
{
    const text_list *names = lock_settings_given(locks);
    if (locks->held.count && locks->waiting.count)
        return error_hint(error_usage("--lock-waiting cannot be combined with --lock-held or --gil"),
                          "A profile shows the holders or the waiters. For the GIL's waiters, use --lock-waiting gil.");
    if (locks->tracked.count && (locks->held.count || locks->waiting.count))
        return error_hint(error_usage("--track-lock cannot be combined with --lock-held, --gil or --lock-waiting"),
                          "Record with --track-lock NAME -o FILE.perfspy, and give the others to `perfspy render`.");
    if (names->count && mode && !mode->has_off_cpu)
        return error_hint(error_usage("--mode %s cannot be combined with a lock option: a thread may hold a lock or "
                                      "wait for one while it sleeps, and the CPU clock would miss that",
                                      mode->name),
                          "Leave out --mode %s. Samples that were not on a CPU end in a frame such as [sleeping].",
                          mode->name);
    if (names->count && mode && mode->weighs_bytes)
        return error_hint(
            error_usage("--mode %s cannot be combined with a lock option, which measures time", mode->name),
            "Make one recording of memory, and another of the locks.");
    if (names->count > 1 && ARRAY_ANY(name, names, !**name))
        return error_hint(error_usage("a lock option without a name cannot be combined with named locks"),
                          "Name every lock, or none.");
    return NULL;
}

const text_list *lock_settings_given(const struct lock_settings *locks)
{
    if (locks->tracked.count)
        return &locks->tracked;
    return locks->waiting.count ? &locks->waiting : &locks->held;
}

enum lock_role lock_settings_role(const struct lock_settings *locks)
{
    if (locks->waiting.count)
        return LOCK_ROLE_WAITER;
    return locks->held.count ? LOCK_ROLE_HOLDER : LOCK_ROLE_ANY;
}

text_list lock_settings_names(const struct lock_settings *locks)
{
    const text_list *given = lock_settings_given(locks);
    return given->count && *given->items[0] ? *given : (text_list){0};
}
