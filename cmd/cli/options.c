#include "cmd/cli/options.h"

#include <string.h>

#include "base/memory.h"
#include "base/spelling.h"

struct parser {
    const option_list *options;
    char *const *next;
    struct invocation *call;
};

static void flatten(const struct option_spec *table, size_t offset, const char **heading, option_list *options)
{
    for (; table->name || table->heading || table->table; table++) {
        struct option_spec option = *table;
        option.offset += offset;
        if (option.heading) {
            *heading = option.heading;
        } else if (option.table) {
            flatten(option.table, option.offset, heading, options);
        } else {
            option.heading = TAKE_POINTER(*heading);
            ARRAY_PUSH(options, option);
        }
    }
}

option_list options_flatten(const struct option_spec *table)
{
    option_list options = {0};
    if (table)
        flatten(table, 0, &(const char *){NULL}, &options);
    return options;
}

/* By its letter if `name` is NULL. */
static const struct option_spec *find_option(const struct parser *parser, const char *name, char letter)
{
    return ARRAY_FIND(option, parser->options, name ? strcmp(option->name, name) == 0 : option->letter == letter);
}

static struct error *unknown_option(const struct parser *parser, const char *dashes, const char *name)
{
    struct spelling spelling = {.typed = name};
    ARRAY_EACH(option, parser->options) {
        spelling_consider(&spelling, option->name);
    }
    struct error *error = error_usage("unknown option %s%s", dashes, name);
    return spelling.nearest ? error_hint(error, "Did you mean --%s?", spelling.nearest) : error;
}

char *option_list_choices(const char *(*choice)(size_t))
{
    char *list = must_strdup(choice(0));
    for (size_t i = 1; choice(i); i++)
        must_append(&list, "%s%s", choice(i + 1) ? ", " : " or ", choice(i));
    return list;
}

struct error *option_choose(const char *(*choice)(size_t), const char *value, unsigned *index)
{
    struct spelling spelling = {.typed = value};
    for (unsigned i = 0; choice(i); i++) {
        if (strcmp(choice(i), value) == 0) {
            *index = i;
            return NULL;
        }
        spelling_consider(&spelling, choice(i));
    }
    AUTO_FREE char *list = option_list_choices(choice);
    struct error *error = error_usage("expected %s, not '%s'", list, value);
    return spelling.nearest ? error_hint(error, "Did you mean %s?", spelling.nearest) : error;
}

/* In "-o --pid 7" the value was forgotten. A dash that starts no option, as in "-o -" or "-r -5", is a value. */
static bool can_be_value(const struct parser *parser, const struct option_spec *option, const char *word)
{
    if (!word || word[0] != '-')
        return word != NULL;
    bool is_option = word[1] == '-' || (word[1] && !word[2] && find_option(parser, NULL, word[1]));
    return !option->implied && !is_option;
}

/* `value` is what was attached to the option's own word, or NULL. */
static struct error *apply(struct parser *parser, const struct option_spec *option, const char *value)
{
    if (value && !option->value_name)
        return error_usage("--%s takes no value", option->name);
    if (!value && option->value_name && can_be_value(parser, option, *parser->next))
        value = *parser->next++;
    if (!value && option->value_name && !option->implied)
        return error_hint(error_usage("--%s needs a value", option->name), "--%s %s: %s.", option->name,
                          option->value_name, option->help);
    if (!value)
        value = option->implied ? option->implied : "";
    parser->call->wants_help |= !option->store;
    struct error *error = option->store ? option->store(value, (char *)parser->call->settings + option->offset) : NULL;
    return error ? error_context(error, "--%s", option->name) : NULL;
}

static struct error *parse_long(struct parser *parser, const char *text)
{
    size_t length = strcspn(text, "=");
    AUTO_FREE char *name = must_strndup(text, length);
    const struct option_spec *option = find_option(parser, name, 0);
    return option ? apply(parser, option, text[length] ? text + length + 1 : NULL) : unknown_option(parser, "--", name);
}

static struct error *parse_letters(struct parser *parser, const char *letters)
{
    /* "-output" would otherwise write a file called "utput". */
    if (find_option(parser, letters, 0))
        return unknown_option(parser, "-", letters);
    for (const char *letter = letters; *letter; letter++) {
        const struct option_spec *option = find_option(parser, NULL, *letter);
        if (!option)
            return unknown_option(parser, "-", letters);
        if (option->value_name && letter[1])
            return apply(parser, option, letter + (letter[1] == '=' ? 2 : 1));
        TRY(apply(parser, option, NULL));
    }
    return NULL;
}

struct error *options_parse(const option_list *options, char *const *words, struct invocation *call)
{
    struct parser parser = {options, words, call};
    ARRAY_EACH(option, options) {
        if (option->initial)
            TRY(apply(&parser, option, option->initial));
    }
    while (*parser.next && strcmp(*parser.next, "--") != 0) {
        const char *word = *parser.next++;
        if (word[0] != '-' || !word[1])
            ARRAY_PUSH(&call->operands, word);
        else
            TRY(word[1] == '-' ? parse_long(&parser, word + 2) : parse_letters(&parser, word + 1));
    }
    call->command = *parser.next ? parser.next + 1 : NULL;
    return NULL;
}

void option_free_array(void *field)
{
    free_pointee(field);
    memset(field, 0, sizeof(void *));
}

void options_release(const option_list *options, struct invocation *call)
{
    ARRAY_EACH(option, options) {
        if (option->release)
            option->release((char *)call->settings + option->offset);
    }
    free(call->operands.items);
}
