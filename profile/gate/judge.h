/* Judges one function's change, and lists it in the comparison. Private to the gate. */
#pragma once

#include "profile/gate/gate.h"
#include "profile/gate/pace.h"

/* These chances are shared among all the functions that are judged. */
#define ALARM_CHANCE 0.01
#define SUSPICION_CHANCE 0.02
#define CURIOSITY_CHANCE 0.5

#define HINT_CHANCE 0.05 /* For one function. */
#define MISS_CHANCE 0.2
#define INTERVAL_TAIL 0.025

/* Of a run's time. Below these, the layout of the code alone makes a difference. */
#define LEAST_JUDGED_SHARE 0.01
#define LEAST_GROWTH_SHARE 0.0025

struct judge {
    struct matching matching;
    struct pace pace;
    double tolerance; /* As a difference of logarithms. */
    double whole_ms;  /* Of an old run. */
    double judged_count;
    double alarm_chance; /* In this look. */
    struct comparison *comparison;
};

struct judgement {
    enum finding finding;
    struct difference difference;
    bool wants_more_runs, has_wild_run;
};

double percent_of(double log_ratio);

bool judge_counts_cpu_time(const struct judge *judge);
bool judge_is_large_enough(const struct judge *judge, const struct unit *unit);

/* Whether the times as they were measured agree that the unit grew by the tolerance. */
bool judge_is_borne_out(const struct judge *judge, const struct unit *unit);

struct judgement judge_difference(const struct judge *judge, const struct unit *unit, struct difference difference);

/* By its own change, net of the pace. */
struct judgement judge_unit(const struct judge *judge, const struct unit *unit);

struct estimate judge_estimate(const struct judge *judge, const struct unit *unit, struct difference difference);

/* Growth that a neighbour in the stack lost is listed as moved. */
void judge_add_change(struct judge *judge, const struct unit *unit, struct judgement judgement);

/* Among the changes so far. */
bool judge_has_finding(const struct judge *judge, enum finding finding);
