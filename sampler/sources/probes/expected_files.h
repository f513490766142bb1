/* Guesses which binaries a command will map as it starts, so that they can have their probes before it does.
 * A wrong guess costs only the first calls, as whatever is really mapped is probed a moment later. */
#pragma once

#include "sampler/sources/probes/probed_process.h"

/* Adds the program, or a script's interpreter, and the libraries that it is linked to. `command_line` has its words
 * joined by spaces. */
void expected_files_add(struct catalog *catalog, struct probed_process *process, const char *command_line);
