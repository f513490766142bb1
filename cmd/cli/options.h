/* How options are declared, and the parser that reads those declarations. */
#pragma once

#include "base/array.h"
#include "base/error.h"

typedef ARRAY(const char *) text_list;

struct option_spec {
    const char *name; /* Without its dashes. NULL ends a table. */
    char letter;      /* Or 0. */
    const char *help;
    const char *value_name; /* NULL if it takes no value. */

    /* The value when none is given. With a value_name, that makes the value optional: the next word is taken unless it
     * starts with a dash. */
    const char *implied;

    size_t offset;              /* Of its field in the struct that is parsed into. */
    const char *const *choices; /* Ends with NULL. The field is an enum, and gets the index. */
    struct error *(*store)(const char *value, void *field); /* If there are no choices. */
};

struct option_group {
    const char *title;
    const struct option_spec *options;
};

/* Parses `words` up to their NULL or a "--", and sets `rest` to what follows the "--", or to NULL. `groups` ends with
 * NULL. Long names are never abbreviated, so that a new option cannot break a script. */
MUST_CHECK struct error *options_parse(const struct option_group *const *groups, char *const *words, void *fields,
                                       text_list *operands, char *const **rest);

/* "a, b or c", for the caller to free. */
char *option_list_choices(const struct option_spec *option);
