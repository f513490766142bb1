/* The subcommands. Each is defined in the file of its name, and listed in command.c. It declares a struct
 * for its settings, and a table of the options that fill it. */
#pragma once

#include "cmd/cli/messages.h"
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
    const char *synopsis; /* What follows the name. */
    const char *examples; /* Whole lines, or NULL. */
    const struct option_spec *options;
    size_t settings_size;
    size_t max_operands;
    const char *(*operand_choice)(size_t index); /* For completions, as an option's `choice`. NULL for files. */
    bool can_launch;                             /* It takes "-- CMD". */
    struct error *(*run)(struct invocation *call);
};

/* Ends with NULL. */
extern const struct command *const commands[];

MUST_CHECK struct error *command_find(const char *name, const struct command **command);
void command_print_help(const struct command *command);

/* Parses the words after the command's name, and runs it or prints its help. */
MUST_CHECK struct error *command_run_with(const struct command *command, char *const *words, int *status);
