#include "cmd/cli/options.h"

#include <string.h>

#include "base/memory.h"
#include "base/spelling.h"

struct parser {
    const struct option_group *const *groups;
    char *const *next;
    char *fields;
};

/* By its letter if `name` is NULL. */
static const struct option_spec *find_option(const struct parser *parser, const char *name, char letter)
{
    for (const struct option_group *const *group = parser->groups; *group; group++)
        for (const struct option_spec *option = (*group)->options; option->name; option++)
            if (name ? strcmp(option->name, name) == 0 : option->letter == letter)
                return option;
    return NULL;
}

static struct error *unknown_option(const struct parser *parser, const char *dashes, const char *name)
{
    struct spelling spelling = {.typed = name};
    for (const struct option_group *const *group = parser->groups; *group; group++)
        for (const struct option_spec *option = (*group)->options; option->name; option++)
            spelling_consider(&spelling, option->name);
    struct error *error = error_usage("unknown option %s%s", dashes, name);
    return spelling.nearest ? error_hint(error, "Did you mean --%s?", spelling.nearest) : error;
}

char *option_list_choices(const struct option_spec *option)
{
    char *list = must_strdup(option->choices[0]);
    for (const char *const *choice = option->choices + 1; *choice; choice++) {
        AUTO_FREE char *earlier = list;
        list = must_format("%s%s%s", earlier, choice[1] ? ", " : " or ", *choice);
    }
    return list;
}

static struct error *store_choice(const struct option_spec *option, const char *value, void *field)
{
    struct spelling spelling = {.typed = value};
    for (unsigned i = 0; option->choices[i]; i++) {
        if (strcmp(option->choices[i], value) == 0) {
            *(unsigned *)field = i;
            return NULL;
        }
        spelling_consider(&spelling, option->choices[i]);
    }
    AUTO_FREE char *list = option_list_choices(option);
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
    void *field = parser->fields + option->offset;
    struct error *error = option->choices ? store_choice(option, value, field) : option->store(value, field);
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

struct error *options_parse(const struct option_group *const *groups, char *const *words, void *fields,
                            text_list *operands, char *const **rest)
{
    struct parser parser = {.groups = groups, .next = words, .fields = fields};
    while (*parser.next && strcmp(*parser.next, "--") != 0) {
        const char *word = *parser.next++;
        if (word[0] != '-' || !word[1])
            ARRAY_PUSH(operands, word);
        else
            TRY(word[1] == '-' ? parse_long(&parser, word + 2) : parse_letters(&parser, word + 1));
    }
    *rest = *parser.next ? parser.next + 1 : NULL;
    return NULL;
}
