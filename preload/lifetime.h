/* The start and end of a process, the only times at which the library waits for perfspy. */
#pragma once

#include <stdbool.h>

/* Gives perfspy a moment to read what is left, as our memory is about to go. */
void lifetime_flush(void);

/* Whether a program that the process starts now could open the library's file. */
bool lifetime_is_reachable(void);
