#include "render/number.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

char *number_append(char *text, uint64_t value)
{
    char digits[21] = {0}, *first = digits + sizeof digits - 1;
    do {
        *--first = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    return stpcpy(text, first);
}

/* Other readers of folded text know no exponents, which "%g" would use here. */
static void spell_tiny(struct number_text *number, double weight)
{
    int length = snprintf(number->text, sizeof number->text, "%.*f", 14 - (int)floor(log10(weight)), weight);
    while (number->text[length - 1] == '0')
        number->text[--length] = '\0';
}

struct number_text number_of_weight(double weight)
{
    struct number_text number;
    if (weight >= 0 && weight < 0x1p63 && weight == (double)(uint64_t)weight)
        number_append(number.text, (uint64_t)weight);
    else if (weight > 1e-15 && weight < 1e-4)
        spell_tiny(&number, weight);
    else
        snprintf(number.text, sizeof number.text, "%.15g", weight);
    return number;
}

static const char *const byte_units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};

struct number_text number_of_bytes(double bytes)
{
    size_t unit = 0;
    for (; fabs(bytes) >= 999.5 && unit + 1 < COUNT_OF(byte_units); unit++)
        bytes /= 1000;
    struct number_text number;
    snprintf(number.text, sizeof number.text, "%.3g %s", bytes, byte_units[unit]);
    return number;
}

char *number_spell_bytes(double bytes)
{
    size_t unit = 0;
    for (; fabs(bytes) >= 1000 && strcmp(byte_units[unit], "TB") != 0; unit++)
        bytes /= 1000;
    return must_format(unit ? "%.1f %s" : "%.0f %s", bytes, byte_units[unit]);
}
