/* Steps through Go's functions, and with its runtime from a goroutine's stack to the system stack and back. */
#pragma once

#include "symbolize/unwind/walk.h"

/* False if the position is in no Go function. */
bool go_step_plan(struct module *module, struct code_position position, struct step_plan *plan);

enum step_result go_step(struct walk *walk, struct native_frame *frame, const struct step_plan *plan);
