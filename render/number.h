/* Spells the numbers that more than one format shows. */
#pragma once

#include <stdint.h>

struct number_text {
    char text[32];
};

/* Writes up to 20 digits and a NUL at `text`, and returns the address of the NUL. */
char *number_append(char *text, uint64_t value);

/* A whole weight has no point and no exponent; any other keeps its fraction. */
struct number_text number_of_weight(double weight);
