/* perfspy completions: prints a shell's completion script, made from the tables of commands and options. */
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "cmd/cli/option_values.h"
#include "cmd/command.h"
#include "render/render.h"

#define COMMAND_EACH(command) for (const struct command *const *command = commands; *(command); (command)++)

static const char *shell_name(size_t index)
{
    return (const char *const[]){"bash", "zsh", "fish", NULL}[index];
}

enum offer {
    OFFER_NOTHING,
    OFFER_WORDS,
    OFFER_FILES,
    OFFER_FOLDERS,
    OFFER_PIDS
};

static enum offer offer_for(const struct option_spec *option)
{
    if (option->choice || option->store == store_format)
        return OFFER_WORDS;
    if (strcmp(option->value_name, "FILE") == 0)
        return OFFER_FILES;
    if (strcmp(option->value_name, "DIR") == 0)
        return OFFER_FOLDERS;
    return option->store == store_pid ? OFFER_PIDS : OFFER_NOTHING;
}

static const char *format_name_at(size_t i)
{
    return format_at(i) ? format_name(format_at(i)) : NULL;
}

/* Accepts NULL. */
static void print_choices(const char *(*choice)(size_t))
{
    for (size_t i = 0; choice && choice(i); i++)
        printf("%s%s", i ? " " : "", choice(i));
}

static bool takes_files(const struct command *command)
{
    return command->max_operands && !command->operand_choice;
}

/* For a place between single quotes, with a backslash before each of `special`. */
static void print_escaped(const char *text, const char *special)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
    }
}

static void print_bash_cases(const struct command *command)
{
    static const char *const actions[] = {[OFFER_NOTHING] = ":",
                                          [OFFER_FILES] = "compopt -o default",
                                          [OFFER_FOLDERS] = "compopt -o dirnames",
                                          [OFFER_PIDS] = "words=$(cd /proc && echo [0-9]*)"};
    AUTO_FREE option_list options = options_flatten(command->options);
    ARRAY_EACH(option, &options) {
        if (!option->value_name || option->implied)
            continue;
        printf("    '%s --%s'", command->name, option->name);
        if (option->letter)
            printf(" | '%s -%c'", command->name, option->letter);
        if (offer_for(option) == OFFER_WORDS) {
            fputs(") words='", stdout);
            print_choices(option->choice ?: format_name_at);
            puts("' ;;");
        } else {
            printf(") %s ;;\n", actions[offer_for(option)]);
        }
    }
    printf("    '%s '*)\n        %s\n        words='", command->name,
           takes_files(command) ? "compopt -o default" : ":");
    print_choices(command->operand_choice);
    printf("'\n        [[ $word != -*%s ]] || words='", command->max_operands ? "" : " && $word");
    ARRAY_EACH(option, &options) {
        printf("--%s ", option->name);
    }
    puts("' ;;");
}

static void print_bash(void)
{
    puts("_perfspy() {\n"
         "    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words='' i\n"
         "    for ((i = 2; i < COMP_CWORD; i++)); do\n"
         "        [[ ${COMP_WORDS[i]} == -- ]] || continue\n"
         "        if declare -F _command_offset >/dev/null; then _command_offset $((i + 1)); else compopt -o default; "
         "fi\n"
         "        return\n"
         "    done\n"
         "    [[ $word != = ]] || word=''\n"
         "    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
         "    ((COMP_CWORD > 1)) && previous=\"${COMP_WORDS[1]} $previous\" || previous='help '\n"
         "    case $previous in");
    COMMAND_EACH(command) {
        print_bash_cases(*command);
    }
    puts("    esac\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
         "}\n"
         "complete -F _perfspy perfspy");
}

static void print_zsh_option(const struct option_spec *option)
{
    static const char *const actions[] = {
        [OFFER_NOTHING] = " ", [OFFER_FILES] = "_files", [OFFER_FOLDERS] = "_files -/", [OFFER_PIDS] = "_pids"};
    const char *joint = option->value_name ? "=" : "";
    if (option->letter)
        printf(" \\\n        '*'{-%c%s,--%s%s}'[", option->letter, *joint ? "+" : "", option->name, joint);
    else
        printf(" \\\n        '*--%s%s[", option->name, joint);
    print_escaped(option->help, "[]");
    putchar(']');
    if (option->value_name) {
        fputs(option->implied ? "::" : ":", stdout);
        print_escaped(option->value_name, ":");
        printf(":%s", actions[offer_for(option)] ?: "(");
    }
    if (option->value_name && offer_for(option) == OFFER_WORDS) {
        print_choices(option->choice ?: format_name_at);
        putchar(')');
    }
    putchar('\'');
}

static void print_zsh(void)
{
    puts("#compdef perfspy\n"
         "if ((CURRENT == 2)); then\n"
         "    local -a names=(");
    COMMAND_EACH(command) {
        printf("        '%s:", (*command)->name);
        print_escaped((*command)->summary, "");
        puts("'");
    }
    puts("    )\n"
         "    _describe command names\n"
         "    return\n"
         "fi\n"
         "local dashes=${words[(i)--]}\n"
         "if ((dashes < CURRENT)); then\n"
         "    shift dashes words\n"
         "    ((CURRENT -= dashes))\n"
         "    _normal\n"
         "    return\n"
         "fi\n"
         "shift words\n"
         "((CURRENT--))\n"
         "case $words[1] in");
    COMMAND_EACH(command) {
        printf("%s)\n    _arguments -s", (*command)->name);
        AUTO_FREE option_list options = options_flatten((*command)->options);
        ARRAY_EACH(option, &options) {
            print_zsh_option(option);
        }
        if (takes_files(*command)) {
            fputs(" '*:file:_files'", stdout);
        } else if ((*command)->max_operands) {
            fputs(" ':name:(", stdout);
            print_choices((*command)->operand_choice);
            fputs(")'", stdout);
        }
        puts(" ;;");
    }
    puts("esac");
}

static void print_fish_option(const struct command *command, const struct option_spec *option)
{
    static const char *const actions[] = {[OFFER_NOTHING] = " -x",
                                          [OFFER_WORDS] = " -x -a '",
                                          [OFFER_FILES] = " -r -F",
                                          [OFFER_FOLDERS] = " -x -a '(__fish_complete_directories)'",
                                          [OFFER_PIDS] = " -x -a '(__fish_complete_pids)'"};
    printf("complete -c perfspy -n '__perfspy_in %s' -l %s", command->name, option->name);
    if (option->letter)
        printf(" -s %c", option->letter);
    if (option->value_name && !option->implied) {
        fputs(actions[offer_for(option)], stdout);
        if (offer_for(option) == OFFER_WORDS) {
            print_choices(option->choice ?: format_name_at);
            putchar('\'');
        }
    }
    fputs(" -d '", stdout);
    print_escaped(option->help, "\\");
    puts("'");
}

static void print_fish(void)
{
    puts("function __perfspy_in\n"
         "    set -l words (commandline -opc)\n"
         "    test \"$words[2]\" = \"$argv[1]\"; and not contains -- -- $words\n"
         "end\n"
         "function __perfspy_launched\n"
         "    set -l words (commandline -opc)\n"
         "    set -l dashes (contains -i -- -- $words); or return\n"
         "    set -e words[1..$dashes]\n"
         "    complete -C (string join ' ' -- (string escape -- $words) (commandline -ct))\n"
         "end\n"
         "complete -c perfspy -f -a '(__perfspy_launched)'");
    COMMAND_EACH(command) {
        const char *name = (*command)->name;
        printf("complete -c perfspy -n __perfspy_in -a %s -d '", name);
        print_escaped((*command)->summary, "\\");
        puts("'");
        if (takes_files(*command)) {
            printf("complete -c perfspy -n '__perfspy_in %s' -F\n", name);
        } else if ((*command)->max_operands) {
            printf("complete -c perfspy -n '__perfspy_in %s' -a '", name);
            print_choices((*command)->operand_choice);
            puts("'");
        }
        AUTO_FREE option_list options = options_flatten((*command)->options);
        ARRAY_EACH(option, &options) {
            print_fish_option(*command, option);
        }
    }
}

static struct error *run_completions(struct invocation *call)
{
    static void (*const printers[])(void) = {print_bash, print_zsh, print_fish};
    for (size_t i = 0; call->operands.count && shell_name(i); i++) {
        if (strcmp(call->operands.items[0], shell_name(i)) == 0) {
            printers[i]();
            return NULL;
        }
    }
    return error_usage("expected the name of a shell: bash, zsh or fish");
}

const struct command completions_command = {
    .name = "completions",
    .summary = "Print the script that lets a shell complete these commands",
    .synopsis = "bash | zsh | fish",
    .examples = "  perfspy completions bash > ~/.local/share/bash-completion/completions/perfspy\n",
    .options = plain_message_options,
    .settings_size = sizeof(struct message_settings),
    .max_operands = 1,
    .operand_choice = shell_name,
    .run = run_completions,
};
