/* Keeps what a launched command prints while `top` has the screen, and prints it afterwards.
 *
 * The command writes to a pseudo-terminal, so that it flushes each line as it would without us. A process of its own
 * reads that, so that the command neither blocks nor gets an error if perfspy is stopped or killed. */
#pragma once

#include "base/error.h"

/* Both are -1 for none. */
struct command_output {
    int fd; /* For the command to write to. */
    int control_fd;
};

/* Call it before starting threads, with the signals that end perfspy blocked. */
MUST_CHECK struct error *command_output_start(struct command_output *output);

/* Returns once all so far is on stdout. From then on, or from perfspy's end, the rest goes there as it comes. */
void command_output_release(const struct command_output *output);

void command_output_deinit(struct command_output *output);
