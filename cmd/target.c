#include "cmd/target.h"

#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "sampler/diagnose.h"
#include "sampler/pgrep.h"

enum {
    MAX_LISTED_MATCHES = 20,
    MAX_LISTED_LENGTH = 100
};

struct error *target_check_usage(const struct target_settings *settings)
{
    int kinds = (settings->pids.count > 0) + (settings->pattern != NULL) + (settings->command != NULL);
    if (kinds != 1)
        return error_hint(error_usage(kinds ? "more than one kind of target given" : "no target given"),
                          "Give one of --pid PID, --pgrep PATTERN and -- COMMAND.");
    if (settings->command && !settings->command[0])
        return error_usage("no command after --");
    if (settings->pattern && !*settings->pattern)
        return error_usage("--pgrep: the pattern is empty");
    if (settings->newest && settings->all)
        return error_usage("--newest and --all exclude each other");
    if ((settings->newest || settings->all) && !settings->pattern)
        return error_usage("--%s needs --pgrep", settings->all ? "all" : "newest");
    return NULL;
}

static struct error *refuse_matches(const char *pattern, const pid_list *matches)
{
    struct error *error = error_hint(error_new("%zu processes match '%s'", matches->count, pattern),
                                     "Choose one with --pid, narrow the pattern, or add --newest or --all:");
    for (size_t i = 0; i < matches->count && i < MAX_LISTED_MATCHES; i++) {
        AUTO_FREE char *command = proc_read_command(matches->items[i]);
        AUTO_FREE char *start = must_strndup(command ? command : "(gone)", MAX_LISTED_LENGTH);
        AUTO_FREE char *printable = text_printable(start);
        error = error_hint(error, "%s\n%7d  %s", error->hint, matches->items[i], printable);
    }
    if (matches->count > MAX_LISTED_MATCHES)
        error = error_hint(error, "%s\nand %zu more", error->hint, matches->count - MAX_LISTED_MATCHES);
    return error;
}

struct error *target_choose_match(const struct target_settings *settings, bool prefers_newest, pid_list *matches)
{
    if (matches->count <= 1 || settings->all)
        return NULL;
    if (!settings->newest && !prefers_newest)
        return refuse_matches(settings->pattern, matches);
    matches->items[0] = matches->items[matches->count - 1];
    matches->count = 1;
    return NULL;
}

static struct error *find_by_pattern(const struct target_settings *settings, pid_list *pids)
{
    TRY(pgrep_find(settings->pattern, pids));
    if (!pids->count)
        return error_hint(error_new("no process matches '%s'", settings->pattern),
                          "The pattern is an extended regular expression, sought in whole command lines.");
    return target_choose_match(settings, false, pids);
}

static char *join_words(char *const *words)
{
    size_t size = 1;
    for (char *const *word = words; *word; word++)
        size += strlen(*word) + 1;
    char *line = must_zalloc(size), *end = line;
    for (char *const *word = words; *word; word++)
        end = stpcpy(stpcpy(end, word == words ? "" : " "), *word);
    return line;
}

struct error *target_resolve(const struct target_settings *settings, struct target *target)
{
    *target = (struct target){.command = settings->command};
    TRY(target_check_usage(settings));
    if (settings->command) {
        target->program = must_strdup(path_basename(settings->command[0]));
        target->command_line = join_words(settings->command);
        return NULL;
    }
    if (settings->pattern)
        TRY(find_by_pattern(settings, &target->pids));
    ARRAY_EACH(pid, &settings->pids) {
        ARRAY_PUSH(&target->pids, *pid);
    }
    return target_describe(target);
}

struct error *target_describe(struct target *target)
{
    ARRAY_EACH(pid, &target->pids) {
        TRY(diagnose_target(*pid));
        if (target->program)
            continue;
        struct proc_stat stat;
        target->command_line = proc_read_command(*pid);
        if (!target->command_line || !proc_read_stat(*pid, &stat))
            return error_new("cannot attach to %d: it has just exited", *pid);
        target->program = must_strdup(stat.name);
    }
    return NULL;
}

void target_deinit(struct target *target)
{
    free(target->pids.items);
    free(target->program);
    free(target->command_line);
}
