#include "cmd/cli/help.h"

#include <stdio.h>

#include "base/memory.h"

enum {
    HELP_COLUMN = 27
};

static void print_option(const struct option_spec *option)
{
    int width =
        option->letter ? printf("  -%c, --%s", option->letter, option->name) : printf("      --%s", option->name);
    if (option->value_name)
        width += printf(option->implied ? " [%s]" : " %s", option->value_name);
    printf("%*s%s", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "", option->help);
    if (option->value_name && option->choices) {
        AUTO_FREE char *choices = option_list_choices(option);
        printf(": %s", choices);
    }
    putchar('\n');
}

void help_print_command(const struct command *command)
{
    printf("Usage: perfspy %s %s\n%s.\n", command->name, command->synopsis, command->summary);
    for (const struct option_group *const *group = command->groups; *group; group++) {
        printf("\n%s:\n", (*group)->title);
        for (const struct option_spec *option = (*group)->options; option->name; option++)
            print_option(option);
    }
    if (command->examples)
        printf("\nExamples:\n%s", command->examples);
}

static void print_overview(void)
{
    puts("Usage: perfspy COMMAND [OPTIONS]\nA sampling profiler for Linux processes.\n\nCommands:");
    for (const struct command *const *command = commands; *command; command++)
        printf("  %-13s%s\n", (*command)->name, (*command)->summary);
    printf("\nExamples:\n%s%s%s\n", record_command.examples, dump_command.examples, locks_command.examples);
    puts("`perfspy help COMMAND` lists a command's options, and `perfspy --version` prints the version.");
}

static struct error *run_help(const struct settings *settings, struct signals *signals, int *status)
{
    (void)signals;
    *status = STATUS_OK;
    if (!settings->operands.count) {
        print_overview();
        return NULL;
    }
    const struct command *command;
    TRY(command_find(settings->operands.items[0], &command));
    help_print_command(command);
    return NULL;
}

const struct command help_command = {
    .name = "help",
    .summary = "Show the commands, or one command's options",
    .synopsis = "[COMMAND]",
    .groups = (const struct option_group *const[]){NULL},
    .max_operands = 1,
    .run = run_help,
};
