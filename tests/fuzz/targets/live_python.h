/* Real Pythons, for the targets that read one. */
#pragma once

#include <glob.h>
#include <stdio.h>
#include <sys/types.h>

struct live_python {
    pid_t pid;
    int input_fd; /* It ends when this is closed. */
    FILE *output;
};

/* The system's, and those in the folder that the variable names. */
glob_t live_python_list(const char *variable);

/* Runs one of tests/fuzz/fixtures. */
struct live_python live_python_start(char *program, char *option, const char *fixture);
void live_python_end(struct live_python *python);
