#include "render/import/rust_name.h"

#include "base/memory.h"

#define HEX_DIGITS "0123456789abcdef"

enum {
    HASH_DIGITS = 16
};

/* Consumes one character, or the escape that stands for it. */
static char take_character(struct span *rest)
{
    static const char *const escapes[][2] = {{"$SP$", "@"}, {"$BP$", "*"}, {"$RF$", "&"}, {"$LT$", "<"},
                                             {"$GT$", ">"}, {"$LP$", "("}, {"$RP$", ")"}, {"$C$", ","}};
    const char *start = rest->start;
    for (size_t i = 0; *start == '$' && i < COUNT_OF(escapes); i++) {
        if (span_starts_with(*rest, escapes[i][0])) {
            rest->start += strlen(escapes[i][0]);
            return *escapes[i][1];
        }
    }
    if (span_size(*rest) >= strlen("$u7b$") && span_starts_with(*rest, "$u") && start[4] == '$' &&
        span_is_made_of((struct span){start + 2, start + 4}, HEX_DIGITS)) {
        rest->start += strlen("$u7b$");
        return (char)strtol(start + 2, NULL, 16);
    }
    return *rest->start++;
}

char *rust_name_finish(struct span name)
{
    if (span_size(name) <= strlen("::h") + HASH_DIGITS)
        return NULL;
    struct span hash = {name.end - HASH_DIGITS, name.end};
    name.end = hash.start;
    if (!span_ends_with(name, "::h") || !span_is_made_of(hash, HEX_DIGITS))
        return NULL;
    name.end -= strlen("::h");
    name.start += span_starts_with(name, "_$");

    char *text = must_alloc(span_size(name) + 1), *end = text;
    while (name.start < name.end) {
        if (span_starts_with(name, "..")) {
            end = stpcpy(end, "::");
            name.start += 2;
        } else {
            *end++ = take_character(&name);
        }
    }
    *end = '\0';
    return text;
}
