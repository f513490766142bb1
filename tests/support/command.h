/* Command lines, as arrays that end in NULL. */
#pragma once

#include <stdbool.h>

/* The words of `first` and then those of `second`. It lasts until the test ends. */
const char *const *command_join(const char *const *first, const char *const *second);

bool command_has(const char *const *argv, const char *word);

/* Runs a command that must succeed, and returns its stdout. */
const char *command_run(const char *const *argv);

/* The same command, run as "nobody" if we are root. Its programs must be where any user can reach them. */
const char *const *command_unprivileged(const char *const *argv);
