#include "symbolize/locks/refusal.h"

#include <limits.h>
#include <string.h>

#include "base/memory.h"
#include "base/spelling.h"
#include "base/text.h"

enum {
    MIN_FRAGMENT_LENGTH = 3
};

struct error *refusal(int code, const char *format, ...)
{
    AUTO_FREE char *message = FORMAT_ARGUMENTS(format);
    AUTO_FREE char *printable = text_printable(message);
    struct error *error = error_new("%s", printable);
    error->code = code;
    return error;
}

static void insert(struct suggestions *suggestions, const char *name, unsigned distance)
{
    unsigned place = 0;
    for (unsigned i = 0; i < suggestions->count; i++) {
        if (strcmp(suggestions->best[i].name, name) == 0)
            return;
        place += suggestions->best[i].distance <= distance;
    }
    if (place == MAX_SUGGESTIONS)
        return;
    if (suggestions->count == MAX_SUGGESTIONS)
        free(suggestions->best[--suggestions->count].name);
    for (unsigned i = suggestions->count++; i > place; i--)
        suggestions->best[i] = suggestions->best[i - 1];
    suggestions->best[place].name = must_strdup(name);
    suggestions->best[place].distance = distance;
}

void suggestions_consider(struct suggestions *suggestions, const char *spelling, const char *name)
{
    struct spelling nearness = {.typed = suggestions->typed};
    spelling_consider(&nearness, spelling);
    if (nearness.nearest)
        insert(suggestions, name, (unsigned)nearness.distance);
    else if (strlen(suggestions->typed) >= MIN_FRAGMENT_LENGTH && strcasestr(spelling, suggestions->typed))
        insert(suggestions, name, (unsigned)strlen(spelling));
}

void suggestions_fill(struct suggestions *suggestions, const char *name)
{
    insert(suggestions, name, UINT_MAX);
}

char *suggestions_finish(struct suggestions *suggestions)
{
    char *list = NULL;
    for (unsigned i = 0; i < suggestions->count; i++) {
        AUTO_FREE char *name = suggestions->best[i].name;
        AUTO_FREE char *printable = text_printable(name);
        must_append(&list, "%s%s", i ? ", " : "", printable);
    }
    suggestions->count = 0;
    return list;
}
