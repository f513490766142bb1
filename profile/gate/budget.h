/* Limits that need no baseline: "encode<=20%", "encode<=150ms", "encode<=8MB" and "hold:gil<=10ms". */
#pragma once

#include "profile/gate/gate.h"

enum budget_kind {
    BUDGET_SHARE, /* A function's share of the whole, with all that it calls. */
    BUDGET_TIME,  /* The same, as the mean time in a run. */
    BUDGET_BYTES, /* The same, as the mean bytes of heap in a run. */
    BUDGET_HOLD,  /* A run's longest hold of a lock, in the median run. */
};

struct budget {
    const char *text; /* As it was typed. */
    enum budget_kind kind;
    char *name;
    double limit; /* In percent, ms or bytes, like `measured`. */

    /* The rest is set when the budget is judged. */
    enum verdict verdict; /* Inconclusive if there was nothing to measure, so that a wrong name never passes. */
    double measured;
    char *finding; /* A printable sentence, such as "encode takes 23.1% of the time, over its budget of 20%." */
};

typedef ARRAY(struct budget) budget_list;

void budget_list_deinit(budget_list *budgets);

/* For any kind but BUDGET_HOLD. */
void budget_judge_function(struct budget *budget, const struct snapshot *snapshot);

/* The longest hold in one run; `ms` is 0 if none was long enough to be listed. */
struct longest_hold {
    double ms, error_ms;
    char *function;      /* Who held it, or NULL. */
    bool is_lower_bound; /* The lock records no owner, so only the time for which a thread waited was seen. */
    bool is_unseen;      /* The lock was in use, and some or all of its holds could not be looked for. */
};

/* Holds shorter than this need not be looked for. */
uint64_t budget_hold_threshold_ns(const struct budget *budget);

/* `profile` is one run's, and lists holds of the budget's lock alone. The caller frees the function. */
struct longest_hold budget_longest_hold(const struct profile *profile);

/* `was_seen` is whether the lock was found in any run. This may sort `runs`. */
void budget_judge_hold(struct budget *budget, struct longest_hold *runs, size_t run_count, bool was_seen);
