/* Judges what no single function shows: their sum, and a growth that they all share. Private to the gate. */
#pragma once

#include "profile/gate/judge.h"

/* Call it once the functions have been judged. */
void whole_run_judge(struct judge *judge);

/* Whether a pass would rest on putting a slowdown down to a machine that was not measured. */
bool whole_run_blames_unmeasured_machine(const struct judge *judge);

/* The greatest growth of all the functions alike that the runs leave room for. */
double whole_run_most_growth_pct(const struct judge *judge);
