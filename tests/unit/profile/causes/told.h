/* Tells a profile's causes as text, with a line for each: its milliseconds, and then its chain. A step is
 * "THREAD:FUNCTION", with "+" if it was merged. A link is "-KIND->" to a releaser, or "=KIND=>" to an owner. How the
 * chain ends is in square brackets, unless that is at a running thread. */
#pragma once

#include <criterion/criterion.h>

#include "base/memory.h"
#include "profile/analysis/causes/causes.h"
#include "sketch/waits.h"
#include "support/scratch.h"

/* Of all waits for locks, or of all of one thread's time. Each line starts with a newline. They fail the test if the
 * causes are out of order, or do not add up. */
const char *tell_locks(const struct profile *profile);
const char *tell_thread(const struct profile *profile, uint32_t thread);

void assert_told(const char *told, const char *expected);

/* Declares a profile from sketch_init_wall(), whose one thread is MAIN. */
#define WALL_PROFILE(name) \
    CLEANUP(profile_deinit) struct profile name; \
    sketch_init_wall(&name)

#define MAIN 0
