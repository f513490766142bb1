/* perfspy help, and --help: prints the tables of commands and options. */
#include <stdio.h>

#include "base/memory.h"
#include "cmd/command.h"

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
    if (option->value_name && option->choice) {
        AUTO_FREE char *choices = option_list_choices(option->choice);
        printf(": %s", choices);
    }
    putchar('\n');
}

void command_print_help(const struct command *command)
{
    printf("Usage: perfspy %s %s\n%s.\n", command->name, command->synopsis, command->summary);
    AUTO_FREE option_list options = options_flatten(command->options);
    ARRAY_EACH(option, &options) {
        if (option->heading)
            printf("\n%s:\n", option->heading);
        print_option(option);
    }
    if (command->examples)
        printf("\nExamples:\n%s", command->examples);
}

static void print_overview(void)
{
    puts("Usage: perfspy COMMAND [OPTIONS]\n"
         "A sampling profiler for Linux processes.\n\n"
         "If the program is\n"
         "  slow, and busy    sudo perfspy record --pid 1234 --duration 30 -o out.svg\n"
         "  slow, and idle    sudo perfspy why --pid 1234 --duration 10\n"
         "  stuck             sudo perfspy dump --pid 1234\n"
         "  stuttering        sudo perfspy locks --pid 1234\n"
         "  growing           perfspy record --mode heap -o leak.html -- ./app\n"
         "  a growing Python  sudo perfspy heap --pid 1234 --duration 60\n"
         "  not yet known     sudo perfspy top --system\n\n"
         "Commands:");
    for (const struct command *const *command = commands; *command; command++)
        printf("  %-13s%s\n", (*command)->name, (*command)->summary);
    puts("\n`perfspy help COMMAND` has a command's options and examples. `perfspy --version` prints the version.");
}

static struct error *run_help(struct invocation *call)
{
    if (!call->operands.count) {
        print_overview();
        return NULL;
    }
    const struct command *command;
    TRY(command_find(call->operands.items[0], &command));
    command_print_help(command);
    return NULL;
}

static const char *command_name_at(size_t index)
{
    return commands[index] ? commands[index]->name : NULL;
}

const struct command help_command = {
    .name = "help",
    .summary = "Show the commands, or one command's options",
    .synopsis = "[COMMAND]",
    .max_operands = 1,
    .operand_choice = command_name_at,
    .run = run_help,
};
