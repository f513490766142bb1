/* The subcommands. Each is defined in the file of its name, and listed in command.c. */
#pragma once

#include "cmd/cli/settings.h"
#include "cmd/cli/signals.h"

enum exit_status {
    STATUS_OK,
    STATUS_FAILED,
    STATUS_USAGE,
    STATUS_REGRESSION,
    STATUS_INCONCLUSIVE
};

struct command {
    const char *name;
    const char *summary;
    const char *synopsis;                     /* What follows the name. */
    const char *examples;                     /* Whole lines, or NULL. */
    const struct option_group *const *groups; /* Ends with NULL. */
    size_t max_operands;
    bool can_launch;          /* It takes "-- CMD". */
    uint32_t default_rate_hz; /* 0 for the usual one. */

    /* An error sets the exit status. Otherwise it is `status`, which starts as STATUS_OK. */
    struct error *(*run)(const struct settings *settings, struct signals *signals, int *status);
};

extern const struct command record_command, dump_command, locks_command, top_command, watch_command, render_command,
    report_command, query_command, diff_command, snapshot_command, check_command, doctor_command, completions_command,
    help_command;

/* Ends with NULL. */
extern const struct command *const commands[];

MUST_CHECK struct error *command_find(const char *name, const struct command **command);

/* `words` are those after the command's name. */
MUST_CHECK struct error *command_parse(const struct command *command, char *const *words, struct settings *settings);
