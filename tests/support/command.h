/* Command lines, as arrays that end in NULL. */
#pragma once

#include <stdbool.h>

/* The words of `first` and then those of `second`. It lasts until the test ends. */
const char *const *command_join(const char *const *first, const char *const *second);

bool command_has(const char *const *argv, const char *word);

/* Runs a command that must succeed, and returns its stdout. */
const char *command_run(const char *const *argv);
