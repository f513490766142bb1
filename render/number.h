/* Spells the numbers that more than one format shows. */
#pragma once

#include <stdint.h>

struct number_text {
    char text[32];
};

/* Writes up to 20 digits and a NUL at `text`, and returns the address of the NUL. */
char *number_append(char *text, uint64_t value);

/* "512 B", "1.25 kB" or "300 MB": three digits, in powers of 1000. */
struct number_text number_of_bytes(double bytes);

/* "512 B" or "41.9 MB": always one decimal, so that the points line up in a table. The caller frees it. */
char *number_spell_bytes(double bytes);

/* A whole weight has no point and no exponent; any other keeps its fraction. */
struct number_text number_of_weight(double weight);
