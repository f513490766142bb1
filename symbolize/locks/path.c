#include "symbolize/locks/path.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "symbolize/locks/refusal.h"

enum {
    MAX_NAME_LENGTH = 1024,
    MAX_STEPS = 32,
};

const char *name_leaf(const char *name)
{
    for (const char *scope; (scope = strstr(name, "::"));)
        name = scope + 2;
    return name;
}

void name_drop_anonymous_scopes(char *name)
{
    static const char scope[] = "(anonymous namespace)::";
    for (char *found = name; (found = strstr(found, scope));)
        memmove(found, found + strlen(scope), strlen(found + strlen(scope)) + 1);
}

/* Not fnmatch(), to which brackets are special. */
static bool glob_matches(const char *pattern, const char *text)
{
    const char *after_star = NULL, *retry = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == '?' || *pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

static const char *without_first_scope(const char *name)
{
    const char *scope = strstr(name, "::");
    return scope ? scope + 2 : NULL;
}

bool name_matches(const char *pattern, const char *name)
{
    if (strncmp(pattern, "::", 2) == 0)
        return glob_matches(pattern + 2, name);
    for (; name; name = without_first_scope(name))
        if (glob_matches(pattern, name))
            return true;
    return false;
}

bool name_may_match_inside(const char *pattern, const char *name)
{
    pattern += strspn(pattern, ":");
    size_t literal_length = strcspn(pattern, "*?");
    for (; name; name = without_first_scope(name))
        if (strncmp(pattern, name, MIN(literal_length, strlen(name))) == 0)
            return true;
    return false;
}

static struct error *malformed(const struct path *path, const char *reason)
{
    AUTO_FREE char *shown = text_printable(path->text);
    return error_hint(refusal(EINVAL, "'%.80s' is not the name of a lock: %s", shown, reason),
                      "A name looks like db_mutex, app::Cache::lock, server.cache->lock, shards[3].mu, shards[*].mu, "
                      "g_* or 0x7f3c5e001040.");
}

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (text[length] &&
           (isalnum((unsigned char)text[length]) || strchr("_$*?", text[length]) || (unsigned char)text[length] > 127))
        length++;
    return length;
}

static bool parse_number(const char **cursor, uint64_t *number)
{
    if (!isdigit((unsigned char)**cursor))
        return false;
    char *end;
    errno = 0;
    *number = strtoull(*cursor, &end, tolower((unsigned char)(*cursor)[1]) == 'x' ? 16 : 10);
    *cursor = end;
    return errno == 0;
}

static struct error *parse_subscript(struct path *path, const char **cursor)
{
    struct step step = {.kind = **cursor == '*' ? STEP_EVERY_INDEX : STEP_INDEX};
    if (step.kind == STEP_EVERY_INDEX)
        ++*cursor;
    else if (!parse_number(cursor, &step.index))
        return malformed(path, "a subscript must be a number or *");
    if (**cursor != ']')
        return malformed(path, "a ] is missing");
    ++*cursor;
    ARRAY_PUSH(&path->steps, step);
    return NULL;
}

static struct error *parse_step(struct path *path, const char **cursor)
{
    if (**cursor == '[') {
        ++*cursor;
        return parse_subscript(path, cursor);
    }
    bool is_arrow = strncmp(*cursor, "->", 2) == 0;
    if (!is_arrow && **cursor != '.')
        return malformed(path, "only ., -> or [ may follow a variable or member");
    *cursor += is_arrow ? 2 : 1;
    size_t length = word_length(*cursor);
    if (!length)
        return malformed(path, "a member's name is missing");
    struct step step = {.kind = STEP_MEMBER, .member = must_strndup(*cursor, length), .is_arrow = is_arrow};
    ARRAY_PUSH(&path->steps, step);
    path->is_glob |= strpbrk(step.member, "*?") != NULL;
    *cursor += length;
    return NULL;
}

struct error *path_parse(const char *name, struct path *path)
{
    *path = (struct path){.text = must_strndup(name, MAX_NAME_LENGTH + 1)};
    if (strlen(path->text) > MAX_NAME_LENGTH)
        return malformed(path, "it is too long");
    name_drop_anonymous_scopes(path->text);

    /* A scope may be a file or a template, so anything goes there. */
    const char *cursor = name_leaf(path->text);
    if (cursor == path->text && isdigit((unsigned char)*cursor)) {
        if (!parse_number(&cursor, &path->runtime_address) || *cursor)
            return malformed(path, "it is not a valid address");
        return NULL;
    }
    size_t length = word_length(cursor);
    if (!length)
        return malformed(path, "a variable's name is missing");
    path->is_glob = strcspn(cursor, "*?") < length;
    cursor += length;
    path->variable = must_strndup(path->text, (size_t)(cursor - path->text));
    path->is_glob |= strpbrk(path->variable, "*?") && !strchr(path->variable, '<');
    while (*cursor) {
        if (path->steps.count == MAX_STEPS)
            return malformed(path, "it has too many parts");
        TRY(parse_step(path, &cursor));
    }
    return NULL;
}

void path_deinit(struct path *path)
{
    ARRAY_FREE(step, &path->steps, free(step->member));
    free(path->variable);
    free(path->text);
}

bool name_is_glob(const char *name)
{
    bool is_in_brackets = false;
    for (; *name; name++) {
        is_in_brackets = *name == '[' || (is_in_brackets && *name != ']');
        if (!is_in_brackets && strchr("*?", *name))
            return true;
    }
    return false;
}
