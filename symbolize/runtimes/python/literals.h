/* Spells numbers and strings as Python's repr() does. The caller frees each result. */
#pragma once

#include "symbolize/runtimes/python/objects.h"

char *python_float_literal(double value);
char *python_int_literal(const struct python_int *number, unsigned digit_bits);

/* Lacking Unicode's tables, it leaves unassigned characters and the rarer invisible ones unescaped. */
char *python_text_literal(const struct python_text *text, bool is_bytes);
