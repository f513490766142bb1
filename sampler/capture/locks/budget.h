/* Limits the rate of a costly action, allowing a burst of one second's worth. All zeros is a full budget. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

struct budget {
    uint64_t repaid_ns; /* When the budget will be full again. */
};

/* Returns false, and spends nothing, if `count` actions would overdraw the budget. */
static inline bool budget_spend(struct budget *budget, uint64_t count, uint64_t allowed_per_s)
{
    uint64_t now_ns = clock_now_ns();
    uint64_t repaid_ns = (budget->repaid_ns > now_ns ? budget->repaid_ns : now_ns) + count * NS_PER_S / allowed_per_s;
    if (repaid_ns > now_ns + NS_PER_S)
        return false;
    budget->repaid_ns = repaid_ns;
    return true;
}
