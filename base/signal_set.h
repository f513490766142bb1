/* Makes a set of signals in one expression. */
#pragma once

#include <signal.h>

#define SIGNAL_SET(...) signal_set_of((const int[]){__VA_ARGS__, 0})

/* `numbers` ends with 0. */
static inline sigset_t signal_set_of(const int *numbers)
{
    sigset_t set;
    sigemptyset(&set);
    while (*numbers)
        sigaddset(&set, *numbers++);
    return set;
}
