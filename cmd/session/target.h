/* Turns --pid, --pgrep, --cgroup, --system or "-- CMD" into the processes to look at. */
#pragma once

#include "cmd/cli/option_values.h"

struct target_settings {
    pid_list pids;
    const char *pattern;
    bool newest, all;
    const char *cgroup;
    bool system;
    char *const *command;    /* To launch, or NULL. It is no option: the subcommand sets it from its invocation. */
    bool keeps_command_line; /* Outputs have all of it, and not only the program and its script. */
};

OPTION_TABLE(target_options, struct target_settings);
OPTION_TABLE(crowd_target_options, struct target_settings); /* The same, with --cgroup and --system. */

static inline bool target_is_crowd(const struct target_settings *settings)
{
    return settings->cgroup || settings->system;
}

struct target {
    pid_list pids;        /* Empty for a command that is still to be launched, a cgroup and the system. */
    char *cgroup;         /* Its folder, or NULL. */
    char *const *command; /* That command, or NULL. */
    char *program;        /* The short name of the first process. Untrusted. */
    char *command_line;   /* Untrusted. Without its arguments, unless --command-line was given. */
};

/* Fails unless exactly one kind of target was given. Looks at no process. */
MUST_CHECK struct error *target_check_usage(const struct target_settings *settings);

/* Call target_deinit() even if this fails. */
MUST_CHECK struct error *target_resolve(const struct target_settings *settings, struct target *target);
void target_deinit(struct target *target);

/* Two steps of target_resolve(). The first narrows --pgrep's matches, oldest first, to those that are meant, and fails
 * if that is not clear. The second checks the pids, and names the target. */
MUST_CHECK struct error *target_choose_match(const struct target_settings *settings, bool prefers_newest,
                                             pid_list *matches);
MUST_CHECK struct error *target_describe(const struct target_settings *settings, struct target *target);

/* How perfspy was run, with no more of the target's command line than outputs may have. The caller frees it. */
char *target_describe_own_command(const struct target_settings *settings);

/* --pgrep's pattern as a message may have it. The caller frees it. */
char *target_describe_pattern(const struct target_settings *settings);
