/* abseil has each thread sleep on a futex of its own, whether it waits for a Mutex or a condition. */
#pragma once

#include "symbolize/locks/waits/futex.h"

/* WAIT_FUTEX if it is not such a futex. */
struct futex_guess abseil_guess(const struct futex_clues *futex);
