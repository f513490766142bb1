/* Finds the word that a mistyped one was meant to be. */
#pragma once

#include <stddef.h>

/* Set `typed` and leave the rest zero. */
struct spelling {
    const char *typed;
    const char *nearest; /* NULL while no word is near enough to suggest. */
    size_t distance;
};

void spelling_consider(struct spelling *spelling, const char *word);
