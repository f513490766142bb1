#include "cmd/command.h"

#include <string.h>

#include "base/memory.h"
#include "base/spelling.h"

extern const struct command record_command, dump_command, locks_command, why_command, heap_command, top_command,
    watch_command, render_command, report_command, query_command, diff_command, snapshot_command, check_command,
    doctor_command, completions_command, help_command;

const struct command *const commands[] = {
    &record_command, &dump_command,   &locks_command,       &why_command,   &heap_command, &top_command,
    &watch_command,  &render_command, &report_command,      &query_command, &diff_command, &snapshot_command,
    &check_command,  &doctor_command, &completions_command, &help_command,  NULL};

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

static struct error *unexpected_operand(const struct command *command, const option_list *options, const char *word)
{
    struct error *error = error_usage("unexpected argument '%s'", word);
    if (options->count && options->items[0].store == store_pid && *word && !word[strspn(word, "0123456789")])
        return error_hint(error, "Did you mean --pid %s?", word);
    if (!command->can_launch)
        return error;
    return error_hint(error, "To launch it, put -- first: perfspy %s [OPTIONS] -- %s", command->name, word);
}

static struct error *parse(const struct command *command, const option_list *options, char *const *words,
                           struct invocation *call)
{
    struct error *error = options_parse(options, words, call);
    /* In "record python -u app.py", the missing "--" is the cause, and the unknown -u only follows from it. */
    if (call->operands.count > command->max_operands) {
        error_free(error);
        return unexpected_operand(command, options, call->operands.items[command->max_operands]);
    }
    if (!error && call->command && !command->can_launch)
        return error_usage("%s does not launch a command", command->name);
    return error;
}

struct error *command_run_with(const struct command *command, char *const *words, int *status)
{
    AUTO_FREE option_list options = options_flatten(command->options);
    AUTO_FREE void *settings = must_zalloc(command->settings_size);
    struct invocation call = {.settings = settings};
    struct error *error = parse(command, &options, words, &call);
    if (!error && call.wants_help) {
        command_print_help(command);
    } else if (!error) {
        CLEANUP(signals_deinit) struct signals signals;
        signals_init(&signals);
        call.signals = &signals;
        error = command->run(&call);
        *status = call.status;
    }
    options_release(&options, &call);
    return error;
}
