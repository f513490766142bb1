#include "profile/names/identity_parts.h"

#include <string.h>

#include "base/memory.h"
#include "profile/language.h"
#include "profile/names/namesakes.h"
#include "profile/names/place.h"

/* The parenthesis that the last character closes, if a name and a space come before it. */
static char *find_place(char *text)
{
    size_t at = strlen(text), depth = 0;
    if (!at || text[at - 1] != ')')
        return NULL;
    do {
        at--;
        depth += (size_t)(text[at] == ')') - (size_t)(text[at] == '(');
    } while (at && depth);
    return at > 1 && text[at - 1] == ' ' && text[at + 1] != ')' ? text + at : NULL;
}

char *label_find_line(const char *label)
{
    char *colon = strrchr(label, ':');
    size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    return digits && strcmp(colon + 1 + digits, ")") == 0 ? colon : NULL;
}

char *label_with_line(const char *label, uint32_t line)
{
    size_t length = strlen(label);
    return line && length && label[length - 1] == ')' ? must_format("%.*s:%u)", (int)length - 1, label, line)
                                                      : must_strdup(label);
}

static void cut_line(char *file)
{
    char *colon = strrchr(file, ':');
    if (colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")])
        *colon = '\0';
}

struct identity_parts identity_parts_read(const char *text)
{
    struct identity_parts parts = {.name = must_strdup(text), .file = "", .module = ""};
    char *place = find_place(parts.name);
    if (!place)
        return parts;
    place[strlen(place) - 1] = place[-1] = '\0';
    place++;
    char *comma = strrchr(place, ',');
    if (place_library_extension(place)) {
        bool has_file = comma && comma[1] == ' ';
        parts.module = has_file ? comma + strlen(", ") : place;
        if (!has_file)
            return parts;
        *comma = '\0';
    }
    cut_line(place);
    parts.file = place;
    return parts;
}

void identity_parts_deinit(struct identity_parts *parts)
{
    free(parts->name);
}

/* Turns unmatched parentheses into square brackets, so that find_place() works whatever is in the paths. */
static void balance(char *place)
{
    size_t open = 0;
    for (char *at = place; at[1]; at++) {
        if (*at == ')' && !open)
            *at = ']';
        open += (size_t)(*at == '(') - (size_t)(*at == ')');
    }
    for (char *at = place + strlen(place); open; at--) {
        if (*at == '(') {
            *at = '[';
            open--;
        }
    }
}

char *identity_parts_write(const char *name, const char *file, const char *module)
{
    char *text = namesake_label(name, *file ? file : NULL, 0, *module ? module : NULL);
    if (*file || *module)
        balance(text + strlen(name) + strlen(" ("));
    return text;
}

bool identity_file_is_script(const char *file)
{
    return language_is_script(language_of_file(file));
}
