#include "cmd/command.h"

#include <string.h>

#include "base/spelling.h"

const struct command *const commands[] = {
    &record_command, &dump_command,   &locks_command,       &top_command,  &watch_command,
    &render_command, &report_command, &query_command,       &diff_command, &snapshot_command,
    &check_command,  &doctor_command, &completions_command, &help_command, NULL};

struct error *command_find(const char *name, const struct command **command)
{
    struct spelling spelling = {.typed = name};
    for (const struct command *const *candidate = commands; *candidate; candidate++) {
        if (strcmp((*candidate)->name, name) == 0) {
            *command = *candidate;
            return NULL;
        }
        spelling_consider(&spelling, (*candidate)->name);
    }
    if (name[0] == '-')
        return error_hint(error_usage("expected a command before %s", name),
                          "For example: perfspy record --pid 1234. See `perfspy --help`.");
    struct error *error = error_usage("unknown command '%s'", name);
    return spelling.nearest ? error_hint(error, "Did you mean %s?", spelling.nearest)
                            : error_hint(error, "See `perfspy --help`.");
}

static struct error *unexpected_operand(const struct command *command, const char *word)
{
    struct error *error = error_usage("unexpected argument '%s'", word);
    if (command->groups[0] == &target_options && *word && !word[strspn(word, "0123456789")])
        return error_hint(error, "Did you mean --pid %s?", word);
    if (!command->can_launch)
        return error;
    return error_hint(error, "To launch it, put -- first: perfspy %s [OPTIONS] -- %s", command->name, word);
}

struct error *command_parse(const struct command *command, char *const *words, struct settings *settings)
{
    if (command->default_rate_hz)
        settings->sampling.rate_hz = command->default_rate_hz;
    struct error *error =
        options_parse(command->groups, words, settings, &settings->operands, &settings->target.command);
    /* In "record python -u app.py", the missing "--" is the cause, and the unknown -u only follows from it. */
    if (settings->operands.count > command->max_operands) {
        error_free(error);
        return unexpected_operand(command, settings->operands.items[command->max_operands]);
    }
    if (!error && settings->target.command && !command->can_launch)
        return error_usage("%s does not launch a command", command->name);
    return error;
}
