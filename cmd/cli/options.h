/* How options are declared, and the parser that reads those declarations. A table of options fills one struct, and can
 * include the tables of that struct's members. --help and the completions are printed from the same tables. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "sampler/target/proc.h"

typedef ARRAY(const char *) text_list;

/* A row is an option, a heading or an included table. All zeros ends a table. Stored strings point into argv. */
struct option_spec {
    const char *name; /* Without its dashes. */
    char letter;      /* Or 0. */
    const char *help;
    const char *value_name; /* NULL if it takes no value. */

    /* The value when none is given. With a value_name, that makes the value optional: the next word is taken unless it
     * starts with a dash. */
    const char *implied;
    const char *initial; /* The value if the option is not given. NULL leaves the field zero. */

    struct error *(*store)(const char *value, void *field); /* See option_values.h. NULL for --help. */
    const char *(*choice)(size_t index);                    /* If set, each value that it takes, and then NULL. */
    size_t offset;                                          /* Of its field in the table's struct. */
    void (*release)(void *field);                           /* Or NULL. FIELD() sets it for an array. */

    const char *heading; /* In --help, of the options that follow. */
    const struct option_spec *table;
};

/* Leaves it safe to free again, as two options may share an array. */
void option_free_array(void *field);

/* For the rows of a table. Define SETTINGS as the type of its struct first. */
#define MEMBER(member) (((SETTINGS *)0)->member)
#define FIELD(member) \
    .offset = offsetof(SETTINGS, member), .release = _Generic(MEMBER(member), text_list \
                                                              : option_free_array, pid_list \
                                                              : option_free_array, default \
                                                              : NULL)
#define FLAG(member) FIELD(member), .store = store_true
#define VALUE(name, function, member) .value_name = (name), .store = (function), FIELD(member)
#define INCLUDE(name, member) \
    .table = (name), .offset = _Generic(MEMBER(member), name##_struct : offsetof(SETTINGS, member))

/* Declares a table that others can include, for a member of that type and no other. */
#define OPTION_TABLE(name, type) \
    typedef type name##_struct; \
    extern const struct option_spec name[]

typedef ARRAY(struct option_spec) option_list;

/* Only the options, with offsets into the outermost struct. Each has the heading that came just before it, if any.
 * Accepts NULL. The caller frees the items. */
option_list options_flatten(const struct option_spec *table);

/* One run of a command. */
struct invocation {
    void *settings; /* The struct that its table fills. The command may change it. */
    text_list operands;
    char *const *command; /* What followed "--", or NULL. */
    bool wants_help;
    struct signals *signals;
    int status; /* The exit status, unless the command returns an error. It starts as 0. */
};

/* Parses `words` up to their NULL, into `call`, whose settings start as zeros. Call options_release() even
 * if this fails. Long names are never abbreviated, so that a new option cannot break a script. */
MUST_CHECK struct error *options_parse(const option_list *options, char *const *words, struct invocation *call);
void options_release(const option_list *options, struct invocation *call);

/* Finds `value` among an option's choices. */
MUST_CHECK struct error *option_choose(const char *(*choice)(size_t), const char *value, unsigned *index);

/* "a, b or c", for the caller to free. */
char *option_list_choices(const char *(*choice)(size_t));
