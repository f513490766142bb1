#include "cmd/cli/messages.h"

#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"

/* Frees the text. */
static void print_line(const char *prefix, char *text)
{
    AUTO_FREE char *printable = text_printable(text);
    fprintf(stderr, "%s%s\n", prefix, printable);
    free(text);
}

void message_print(const char *format, ...)
{
    print_line("perfspy: ", FORMAT_ARGUMENTS(format));
}

void message_detail(const char *format, ...)
{
    print_line("  ", FORMAT_ARGUMENTS(format));
}

bool message_error(struct error *error)
{
    if (!error)
        return false;
    message_print("%s", error->message);
    for (char *rest = error->hint; rest;)
        message_detail("%s", strsep(&rest, "\n"));
    error_free(error);
    return true;
}

static void print_json(json_t *value, size_t layout)
{
    json_write_value(stdout, value, layout);
    putchar('\n');
    fflush(stdout);
}

void message_json(json_t *value)
{
    print_json(value, JSON_INDENT(2));
}

void message_json_line(json_t *value)
{
    print_json(value, 0);
}

void message_notes(const struct profile *profile)
{
    ARRAY_EACH(note, &profile->notes) {
        message_print("%s", profile_string(profile, *note));
    }
}

void message_new_notes(struct map *told, const struct profile *profile)
{
    const size_t most_told = 1000;
    if (told->count > most_told)
        map_deinit(told);
    ARRAY_EACH(note, &profile->notes) {
        const char *text = profile_string(profile, *note);
        uint64_t key = 0;
        for (const char *next = text; *next; next++) {
            /* Only a number that starts a word is a figure: "plugin2" is a name. */
            if (next == text || next[-1] == ' ')
                next += strspn(next, "0123456789.");
            if (!*next)
                break;
            key = hash_u64(key ^ (unsigned char)*next);
        }
        if (map_add(told, key))
            message_print("%s", text);
    }
}

#define QUIET "quiet", 'q', "print only warnings and errors", FLAG(quiet)
#define HELP "help", 'h', .help = "print this help"
#define SETTINGS struct message_settings
const struct option_spec message_options[] = {
    {.heading = "Messages"}, {QUIET}, {"json", 'j', "print the result on stdout as JSON", FLAG(json)}, {HELP}, {0},
};

const struct option_spec plain_message_options[] = {{.heading = "Messages"}, {QUIET}, {HELP}, {0}};
