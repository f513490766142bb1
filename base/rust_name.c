#include "base/rust_name.h"

#include "base/memory.h"
#include "base/text.h"

#define HEX_DIGITS "0123456789abcdef"

enum {
    HASH_DIGITS = 16,
    MAX_CODE_DIGITS = 6,
};

/* Copies one byte from `next`, or decodes one escape. The result is never longer than what it consumed. */
static char *put_next(char *out, const char **next)
{
    static const char *const escapes[][2] = {{"$SP$", "@"}, {"$BP$", "*"},   {"$RF$", "&"}, {"$LT$", "<"},
                                             {"$GT$", ">"}, {"$LP$", "("},   {"$RP$", ")"}, {"$C$", ","},
                                             {"..", "::"},  {".$GT$", "->"}, {"::_$", "::"}};
    const char *start = *next;
    for (size_t i = 0; strchr("$.:", *start) && i < COUNT_OF(escapes); i++) {
        if (text_starts_with(start, escapes[i][0])) {
            /* An underscore only keeps a part of the path from starting with an escape. */
            *next += strlen(escapes[i][0]) - (*start == ':');
            return stpcpy(out, escapes[i][1]);
        }
    }
    size_t digits = text_starts_with(start, "$u") ? strspn(start + 2, HEX_DIGITS) : 0;
    unsigned long code = digits && digits <= MAX_CODE_DIGITS ? strtoul(start + 2, NULL, 16) : 0;
    if (code >= ' ' && code <= 0x10ffff && start[2 + digits] == '$') {
        *next += digits + strlen("$u$");
        return text_put_character(out, (uint32_t)code);
    }
    *out = *(*next)++;
    return out + 1;
}

char *rust_name_unescape(const char *path, size_t length)
{
    const size_t hash_length = strlen("::h") + HASH_DIGITS;
    if (length <= hash_length || memcmp(path + length - hash_length, "::h", strlen("::h")) != 0)
        return NULL;
    AUTO_FREE char *copy = must_strndup(path, length);
    if (strlen(copy) < length || strspn(copy + length - HASH_DIGITS, HEX_DIGITS) != HASH_DIGITS)
        return NULL;
    copy[length - hash_length] = '\0';

    char *text = must_alloc(length), *end = text;
    for (const char *next = copy + text_starts_with(copy, "_$"); *next;)
        end = put_next(end, &next);
    *end = '\0';
    return text;
}
