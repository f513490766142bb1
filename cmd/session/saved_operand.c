#include "cmd/session/saved_operand.h"

#include <string.h>
#include <unistd.h>

#include "render/import/import.h"

struct error *saved_operand_check(const char *path, const struct target_settings *target)
{
    if (target->pids.count || target->pattern || target->command || target_is_crowd(target))
        return error_hint(error_usage("unexpected argument '%s'", path), "Give a target or a saved profile, not both.");
    if (*path && !path[strspn(path, "0123456789")] && access(path, F_OK) != 0)
        return error_hint(error_usage("unexpected argument '%s'", path), "Did you mean --pid %s?", path);
    return NULL;
}

struct error *saved_operand_read(const char *path, const char *command_name, bool wants_timeline,
                                 const struct symbol_settings *symbols, struct profile *profile)
{
    struct error *error = import_profile(path, wants_timeline, profile);
    if (error && !strpbrk(path, "./") && strcmp(path, "-") != 0 && access(path, F_OK) != 0)
        return error_hint(error, "To launch it, put -- first: perfspy %s [OPTIONS] -- %s", command_name, path);
    if (!error)
        symbol_settings_name_frames(symbols, profile);
    return error;
}
