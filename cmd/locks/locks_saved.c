#include "cmd/locks/locks_saved.h"

#include <string.h>

#include "cmd/session/saved_operand.h"
#include "profile/analysis/holds.h"

#define HOW_TO_RECORD "Record with `perfspy locks -o FILE.perfspy` or `perfspy record --track-lock NAME`."

enum {
    MAX_LISTED_LOCKS = 20
};

struct error *locks_check_saved_usage(const char *path, const struct recording_settings *settings,
                                      const struct output_settings *output)
{
    TRY(saved_operand_check(path, &settings->target));
    if (output->paths.count)
        return error_hint(error_usage("-o needs a running target"), "Convert a saved profile with `perfspy render`.");
    const struct sampling_settings *sampling = &settings->sampling;
    if (sampling->duration_ns || sampling->thread_globs.count)
        return error_hint(error_usage("--%s needs a running target", sampling->duration_ns ? "duration" : "thread"),
                          "Narrow a saved profile with `perfspy render -o FILE.perfspy` first.");
    return NULL;
}

static bool is_called(const struct profile *profile, const struct profile_lock *lock, const char *wanted)
{
    return strcmp(profile_string(profile, lock->name), wanted) == 0 ||
           (lock_kind_is_global(lock->kind) && strcmp(wanted, GIL_NAME) == 0);
}

static bool has_lock(const struct profile *profile, const char *name)
{
    for (size_t lock = LOCK_NONE + 1; lock < profile->locks.count; lock++)
        if (is_called(profile, &profile->locks.items[lock], name))
            return true;
    return false;
}

static struct error *check_names(const struct profile *profile, const text_list *names, const char *path)
{
    if (profile->locks.count == LOCK_NONE + 1)
        return error_hint(error_new("%s has no locks in it", path), HOW_TO_RECORD);
    ARRAY_EACH(name, names) {
        if (!**name || has_lock(profile, *name))
            continue;
        struct error *error = error_hint(error_new("%s has no lock named '%s'", path, *name), "It has:");
        for (size_t lock = LOCK_NONE + 1; lock < profile->locks.count && lock <= MAX_LISTED_LOCKS; lock++)
            error = error_hint(error, "%s %s", error->hint, profile_string(profile, profile->locks.items[lock].name));
        return error;
    }
    return NULL;
}

static bool is_wanted(const struct profile *profile, const struct profile_lock *lock, const text_list *names)
{
    return ARRAY_ANY(name, names, !**name || is_called(profile, lock, *name)) || !names->count;
}

static void narrow(struct profile *profile, const struct lock_settings *settings)
{
    size_t kept = 0, passed_over = 0;
    ARRAY_EACH(hold, &profile->holds) {
        if (!is_wanted(profile, &profile->locks.items[hold->lock], &settings->held))
            continue;
        if (hold->duration_ns >= settings->threshold_ns && (hold_is_contended(profile, hold) || settings->uncontended))
            profile->holds.items[kept++] = *hold;
        else
            passed_over++;
    }
    profile->holds.count = kept;
    if (passed_over)
        profile_add_note(profile, "The file has %zu more hold%s: try a lower --threshold%s.", passed_over,
                         passed_over == 1 ? "" : "s", settings->uncontended ? "" : " or --uncontended");
    /* Removing a lock would change the ids of the rest. Tables leave out one that is unsure and was never used. */
    ARRAY_EACH(lock, &profile->locks) {
        if (!is_wanted(profile, lock, &settings->held))
            *lock = (struct profile_lock){.name = lock->name, .kind = lock->kind, .is_unsure = true};
    }
}

struct error *locks_load_saved(const char *path, const struct recording_settings *settings, struct profile *profile)
{
    TRY(saved_operand_read(path, "locks", false, &settings->symbols, profile));
    TRY(check_names(profile, &settings->locks.held, path));
    narrow(profile, &settings->locks);
    return NULL;
}
