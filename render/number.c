#include "render/number.h"

#include <inttypes.h>
#include <stdio.h>

struct number_text number_of_weight(double weight)
{
    struct number_text number;
    if (weight >= 0 && weight < 0x1p63 && weight == (double)(uint64_t)weight)
        snprintf(number.text, sizeof number.text, "%" PRIu64, (uint64_t)weight);
    else
        snprintf(number.text, sizeof number.text, "%.15g", weight);
    return number;
}
