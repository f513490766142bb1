#include "cmd/session/target.h"

#include <argz.h>
#include <string.h>
#include <unistd.h>

#include "base/command_line.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "sampler/target/cgroup.h"
#include "sampler/target/diagnose.h"
#include "sampler/target/pgrep.h"
#include "sampler/target/process_command.h"

enum {
    MAX_LISTED_MATCHES = 20,
    MAX_LISTED_LENGTH = 100
};

struct error *target_check_usage(const struct target_settings *settings)
{
    int kinds = (settings->pids.count > 0) + (settings->pattern != NULL) + (settings->command != NULL) +
                (settings->cgroup != NULL) + settings->system;
    if (kinds != 1)
        return error_hint(error_usage(kinds ? "more than one kind of target given" : "no target given"),
                          "Give one of --pid PID, --pgrep PATTERN%s and -- COMMAND.",
                          target_is_crowd(settings) ? ", --cgroup PATH, --system" : "");
    if (settings->cgroup && !*settings->cgroup)
        return error_usage("--cgroup: the path is empty");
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

/* A pattern can reach into the arguments without a blank, as in "app.py.*--key". */
static char *shorten_pattern(const char *pattern)
{
    static const char *const joints[] = {".*", ".+", "\\s", "[", "--"};
    char *text = command_line_of_title(pattern);
    for (size_t i = 0; i < COUNT_OF(joints) && *text; i++) {
        char *joint = strstr(text + 1, joints[i]);
        if (joint)
            *joint = '\0';
    }
    return text;
}

/* Whoever must mend or narrow a pattern needs the arguments, but a log must not get them. */
static bool may_show_arguments(const struct target_settings *settings)
{
    return settings->keeps_command_line || isatty(STDERR_FILENO);
}

char *target_describe_pattern(const struct target_settings *settings)
{
    return may_show_arguments(settings) ? must_strdup(settings->pattern) : shorten_pattern(settings->pattern);
}

static struct error *refuse_matches(const struct target_settings *settings, const pid_list *matches)
{
    AUTO_FREE char *pattern = target_describe_pattern(settings);
    struct error *error = error_hint(error_new("%zu processes match '%s'", matches->count, pattern),
                                     "Choose one with --pid, narrow the pattern, or add --newest or --all:");
    for (size_t i = 0; i < matches->count && i < MAX_LISTED_MATCHES; i++) {
        AUTO_FREE char *command = process_command(matches->items[i], may_show_arguments(settings));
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
        return refuse_matches(settings, matches);
    matches->items[0] = matches->items[matches->count - 1];
    matches->count = 1;
    return NULL;
}

static struct error *find_by_pattern(const struct target_settings *settings, pid_list *pids)
{
    TRY(pgrep_find(settings->pattern, pids));
    AUTO_FREE char *pattern = target_describe_pattern(settings);
    if (!pids->count)
        return error_hint(error_new("no process matches '%s'", pattern),
                          "The pattern is an extended regular expression, sought in whole command lines.");
    return target_choose_match(settings, false, pids);
}

static struct error *find_cgroup(const char *name, struct target *target)
{
    AUTO_FREE char *mount = cgroup_find_mount();
    if (!mount)
        return error_hint(error_new("--cgroup needs version 2 of cgroups, which is not mounted here"),
                          "Use --system, or --pid with --subprocesses.");
    TRY(cgroup_resolve(mount, name, &target->cgroup));
    const char *path = cgroup_path(mount, target->cgroup);
    target->program = must_strdup(*path_basename(path) ? path_basename(path) : "cgroup");
    target->command_line = must_format("cgroup %s", path);
    return NULL;
}

struct error *target_resolve(const struct target_settings *settings, struct target *target)
{
    *target = (struct target){.command = settings->command};
    TRY(target_check_usage(settings));
    if (settings->cgroup)
        return find_cgroup(settings->cgroup, target);
    if (settings->system) {
        target->program = must_strdup("system");
        target->command_line = must_strdup("the whole system");
        return NULL;
    }
    if (settings->command) {
        target->program = must_strdup(path_basename(settings->command[0]));
        target->command_line = command_line_text(settings->command, settings->keeps_command_line);
        return NULL;
    }
    if (settings->pattern)
        TRY(find_by_pattern(settings, &target->pids));
    ARRAY_APPEND(&target->pids, &settings->pids);
    return target_describe(settings, target);
}

struct error *target_describe(const struct target_settings *settings, struct target *target)
{
    ARRAY_EACH(pid, &target->pids) {
        TRY(diagnose_target(*pid));
        if (target->program)
            continue;
        struct proc_stat stat;
        target->command_line = process_command(*pid, settings->keeps_command_line);
        if (!target->command_line || !proc_read_stat(*pid, &stat))
            return error_new("cannot attach to %d: it has just exited", *pid);
        if (!settings->keeps_command_line)
            process_command_trim_name(*pid, stat.name);
        target->program = must_strdup(stat.name);
    }
    return NULL;
}

void target_deinit(struct target *target)
{
    free(target->pids.items);
    free(target->cgroup);
    free(target->program);
    free(target->command_line);
}

/* Whether the option's value is a command line or part of one, which may have secrets in it. */
static bool quotes_a_command(const char *option, size_t length)
{
    static const char *const names[] = {"--pgrep", "--against"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (length == strlen(names[i]) && text_starts_with(option, names[i]))
            return true;
    return false;
}

static char *shorten_own_word(const char *previous, const char *word)
{
    size_t length = strcspn(word, "=");
    bool is_joined = word[length] && quotes_a_command(word, length);
    if (!is_joined && !quotes_a_command(previous, strlen(previous)))
        return must_strdup(word);
    size_t start = is_joined ? length + 1 : 0;
    AUTO_FREE char *value = shorten_pattern(word + start);
    return must_format("%.*s%s", (int)start, word, value);
}

char *target_describe_own_command(const struct target_settings *settings)
{
    if (settings->keeps_command_line)
        return proc_read_command(getpid()) ?: must_strdup("");
    size_t size = 0;
    AUTO_FREE char *words = file_read(&size, "/proc/self/cmdline");
    AUTO_FREE char *text = must_strdup("");
    const char *previous = "";
    for (const char *word = NULL; (word = argz_next(words, size, word)) && strcmp(word, "--") != 0; previous = word) {
        AUTO_FREE char *kept = shorten_own_word(previous, word);
        must_append(&text, "%s%s", *text ? " " : "", kept);
    }
    AUTO_FREE char *command = settings->command ? command_line_text(settings->command, false) : NULL;
    return command ? must_format("%s -- %s", text, command) : TAKE_POINTER(text);
}

#define SETTINGS struct target_settings
const struct option_spec target_options[] = {
    {.heading = "Target"},
    {"pid", 'p', "a running process; repeatable", VALUE("PID", store_pid, pids)},
    {"pgrep", 0, "the process whose command line matches", VALUE("PATTERN", store_text, pattern)},
    {"newest", 0, "of several matches, the one that started last", FLAG(newest)},
    {"all", 0, "of several matches, every one", FLAG(all)},
    {0},
};

const struct option_spec crowd_target_options[] = {
    {.table = target_options},
    {"cgroup", 0, "all that runs in a cgroup, systemd unit or container (eBPF only)",
     VALUE("PATH", store_text, cgroup)},
    {"system", 0, "all that runs on the machine (eBPF only)", FLAG(system)},
    {0},
};
