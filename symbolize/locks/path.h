/* The syntax of a lock's name: an address, or a variable followed by members and subscripts. */
#pragma once

#include "base/array.h"
#include "base/error.h"

enum step_kind {
    STEP_MEMBER,
    STEP_INDEX,
    STEP_EVERY_INDEX,
};

struct step {
    enum step_kind kind;
    char *member;
    bool is_arrow; /* Only the spelling: "." and "->" both follow a pointer if there is one. */
    uint64_t index;
};

struct path {
    char *text;     /* The whole name, without anonymous namespaces. */
    char *variable; /* NULL for an address. */
    uint64_t runtime_address;
    ARRAY(struct step) steps;
    bool is_glob; /* It has a "?", or a "*" other than in "[*]". */
};

/* Fails with EINVAL. `path` needs releasing either way. */
MUST_CHECK struct error *path_parse(const char *name, struct path *path);
void path_deinit(struct path *path);

/* Whether it has a "*" or a "?" outside brackets. */
bool name_is_glob(const char *name);

/* Whether `pattern` matches `name`, or what is left of it without some leading scopes. Only "*" and "?" are special. */
bool name_matches(const char *pattern, const char *name);

/* Whether `pattern` could match a member or element of the variable `name`. */
bool name_may_match_inside(const char *pattern, const char *name);

/* What follows the last "::". */
const char *name_leaf(const char *name);

void name_drop_anonymous_scopes(char *name);
