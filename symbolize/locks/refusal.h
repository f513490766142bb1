/* The errors of lock_resolve(), whose codes tell the caller whether to try again. */
#pragma once

#include "base/error.h"

/* The message is made safe to show, since names in it come from the target. */
RETURNS_ERROR struct error *refusal(int code, const char *format, ...) PRINTF_LIKE(2);

#define NEAREST_NAMES_HINT "The nearest names are: "

enum {
    MAX_SUGGESTIONS = 4
};

/* The few names that are nearest to a wrong one. Set `typed` and leave the rest zero. */
struct suggestions {
    const char *typed;
    struct {
        char *name;
        unsigned distance;
    } best[MAX_SUGGESTIONS];
    unsigned count;
};

/* Offers `name` if `spelling`, which is all or part of it, is near enough. */
void suggestions_consider(struct suggestions *suggestions, const char *spelling, const char *name);

/* Offers `name` for any place that nearer ones leave. */
void suggestions_fill(struct suggestions *suggestions, const char *name);

/* Frees the suggestions, and returns "a, b, c" for the caller to free; or NULL if there are none. */
char *suggestions_finish(struct suggestions *suggestions);
