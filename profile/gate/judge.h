/* Judges the change of each function (judge.c) and of the whole run (whole_run.c), and lists them in the comparison.
 * Private to the gate. */
#pragma once

#include "profile/gate/gate.h"
#include "profile/gate/pace.h"

/* Significance levels, each divided among all the functions that are judged (Bonferroni): to call a function slower, to
 * call it suspect, and to ask for more runs. */
#define SLOWER_ALPHA 0.01
#define SUSPECT_ALPHA 0.02
#define MORE_RUNS_ALPHA 0.5

#define HINT_ALPHA 0.05 /* The significance level of weaker evidence, for one function alone. */
#define MISS_CHANCE 0.2 /* That a "detectable" growth is not detected. */
#define INTERVAL_TAIL 0.025

/* Shares of a run's time. Below these, the layout of the code alone makes a difference. */
#define LEAST_JUDGED_SHARE 0.01
#define LEAST_GROWTH_SHARE 0.0025

struct judge {
    struct matching matching;
    struct pace pace;
    double tolerance; /* As a difference of logarithms. */
    double whole_ms;  /* The mean time of an old run. */
    double judged_count;
    double slower_alpha; /* SLOWER_ALPHA, divided among the times that the runs may be judged. */
    struct comparison *comparison;
};

struct judgement {
    enum finding finding;
    struct difference difference;
    bool wants_more_runs, has_outlier;
};

double percent_of(double log_ratio);

bool judge_is_large_enough(const struct judge *judge, const struct unit *unit);

/* Whether the times as they were measured agree that the unit grew by the tolerance. */
bool judge_plain_times_agree(const struct judge *judge, const struct unit *unit);

struct judgement judge_difference(const struct judge *judge, const struct unit *unit, struct difference difference);

/* Judges the unit by its own change, with the pace taken out. */
struct judgement judge_unit(const struct judge *judge, const struct unit *unit);

struct estimate judge_estimate(const struct judge *judge, const struct unit *unit, struct difference difference);

/* Growth that a neighbour in the stack lost is listed as moved. */
void judge_add_change(struct judge *judge, const struct unit *unit, struct judgement judgement);

/* Whether any change that has been listed so far has that finding. */
bool judge_has_finding(const struct judge *judge, enum finding finding);

/* Judges what no single function shows: their sum, and a growth that they all share. Call it once the functions have
 * been judged. */
void whole_run_judge(struct judge *judge);

/* Whether a pass would rest on putting a slowdown down to a machine that was not measured. */
bool whole_run_blames_unmeasured_machine(const struct judge *judge);

/* The greatest growth of all the functions alike that the runs leave room for. */
double whole_run_most_growth_pct(const struct judge *judge);
