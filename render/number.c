#include "render/number.h"

#include <stdio.h>
#include <string.h>

char *number_append(char *text, uint64_t value)
{
    char digits[21] = {0}, *first = digits + sizeof digits - 1;
    do {
        *--first = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    return stpcpy(text, first);
}

struct number_text number_of_weight(double weight)
{
    struct number_text number;
    if (weight >= 0 && weight < 0x1p63 && weight == (double)(uint64_t)weight)
        number_append(number.text, (uint64_t)weight);
    else
        snprintf(number.text, sizeof number.text, "%.15g", weight);
    return number;
}
